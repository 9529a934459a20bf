"""Tables in text, as people save them."""

import gzip
import re
import zipfile

import numpy as np
import pytest

from mloz import MlozError
from mloz.io.tables import TableOptions, read_table
from mloz.io.tables.files import is_table

FORMS = {
    "commas": "date,o3\n2020-01-01,1.5\n2020-01-02,-2\n",
    "semicolons and decimal commas": "date;o3\n2020-01-01;1,5\n2020-01-02;-2\n",
    "semicolons and decimal points": "date;o3\n2020-01-01;1.5\n2020-01-02;-2\n",
    "bars": "date | o3\n2020-01-01 | 1.5\n2020-01-02 | -2\n",
    "tabs and decimal commas": "date\to3\n2020-01-01\t1,5\n2020-01-02\t-2\n",
    "runs of spaces": "      date    o3\n2020-01-01   1.5  \n2020-01-02 \t -2\n",
    "spaces and decimal commas": "date o3\n2020-01-01 1,5\n2020-01-02 -2,0\n",
    "spaces and a unit": "date o3 (nmol mol-1)\n2020-01-01 1.5\n2020-01-02 -2\n",
    "spaces and a title": "Daily o3 at the hill\n\ndate o3\n2020-01-01 1.5\n2020-01-02 -2\nEnd of the data\n",
    "a title with another separator": "Ozone, daily\ndate;o3\n2020-01-01;1,5\n2020-01-02;-2,0\n",
    "details above the headings": "Parameter,o3\nVersion,2\ndate,o3\n2020-01-01,1.5\n2020-01-02,-2\n",
    "headings in the last comment": "# made by numpy\n# date o3\n2020-01-01 1.5\n2020-01-02 -2\n",
    "comments among the rows": "date o3\n# o3 checked\n2020-01-01 1.5\n# new o3 analyser today\n2020-01-02 -2\n",
    "many comments": 300 * '# "as is", no warranty\n' + "date,o3\n2020-01-01,1.5\n2020-01-02,-2\n",
    "a row of units": "date,o3\n,ppb\n2020-01-01,1.5\n2020-01-02,-2\n",
    "a repeated header": "date,o3\n2020-01-01,1.5\ndate,o3\n2020-01-02,-2\n",
    "a sheet that starts at B2": ",,\n,date,o3\n,2020-01-01,1.5\n,2020-01-02,-2\n,End,\n",
    "a line break in the first cell": 'note,date,o3\n"inlet\ncleaned",2020-01-01,1.5\n,2020-01-02,-2\n',
    "a line break in a heading": '"a\nnote",date,o3\nx,2020-01-01,1.5\n#2,2020-01-02,-2\n',
    "old Mac line ends": "date,o3\r2020-01-01,1.5\r2020-01-02,-2",
}


def read(tmp_path, text, wanted=("o3",), name="table.out", **options):
    (tmp_path / name).write_bytes(text.encode())
    (chunk,) = read_table(tmp_path / name, wanted, TableOptions(**options))
    return chunk


def ozone(chunk):
    return chunk.numbers(chunk.column("o3")).tolist()


@pytest.mark.parametrize("wanted", [["o3"], []])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_cells(tmp_path, form, wanted):
    chunk = read(tmp_path, FORMS[form], wanted)
    assert chunk.labels(chunk.column("date")).tolist() == ["2020-01-01", "2020-01-02"]
    assert ozone(chunk) == [1.5, -2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("day;o3\n1;12\n2;1.234\n", "line 3: o3 '1.234' could have '.' for decimals or for thousands"),
        ("day\to3\n1\t1,234\n", "line 2: o3 '1,234' could have ',' for decimals or for thousands"),
        ("day;o3\n1;1,5\n2;1.234\n", "line 3: o3 '1.234' is not a number with ','"),
        ('note,day,o3\n"a\nb",1,2\nc,2,x\n', "line 4: o3 'x' is not a number"),
        ("day o3 no2\n1 2 3\n2 3\n", "line 3: 2 fields, but the header has 3; between spaces"),
        ('day,o3,note\n1,2,"open\n2,3,b\n', "as a table from line 2 on"),
        ("day,o3\n1,2\nday,o3,no2\n2,3,4\n", "line 4: 3 fields"),
        ("day,no2\n1,2\n", "no column o3; the nearest line has: day, no2"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, text, cause):
    with pytest.raises(MlozError, match=re.escape(cause)):
        ozone(read(tmp_path, text))


def test_an_option_settles_the_decimal_mark(tmp_path):
    with pytest.raises(MlozError, match="--decimal point or comma"):
        ozone(read(tmp_path, "day;o3\n1;1.234\n"))
    assert ozone(read(tmp_path, "day;o3\n1;1.234\n", decimal="point")) == [1.234]
    assert ozone(read(tmp_path, "day\to3\n1\t1,234\n", decimal="comma")) == [1.234]


@pytest.mark.parametrize("cell", ["", "NA", "NaN", "None", "n/a", "-", "No data", "-99.99", "-999", "-9999.0"])
def test_what_is_missing_among_numbers(tmp_path, cell):
    np.testing.assert_array_equal(ozone(read(tmp_path, f"day,o3\n1,{cell}\n2,-99\n")), [np.nan, -99])


def test_none_and_na_are_labels(tmp_path):
    chunk = read(tmp_path, "o3,kind\n1,None\n2,NA\n3,\n4,NaN\n")
    assert chunk.labels(1).tolist() == ["none", "na", "", ""]


@pytest.mark.parametrize(
    ("headings", "found"),
    [("lat,long,o3", [1]), ("long,lat,lon,o3", [2]), ("lat,o3,long", []), ("short,long,o3", []), ("site_long,o3", [0])],
)
def test_long_is_a_longitude_only_beside_the_latitude(tmp_path, headings, found):
    row = ",".join("1" for _ in headings.split(","))
    assert read(tmp_path, f"{headings}\n{row}\n").with_role("lon") == found


def test_any_suffix_will_do_in_an_archive_too(tmp_path):
    (tmp_path / "a.out.gz").write_bytes(gzip.compress(FORMS["commas"].encode()))
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.writestr("folder/data", FORMS["commas"])
    (tmp_path / "c").write_text(FORMS["commas"])
    for path in tmp_path.iterdir():
        assert is_table(path)
        assert [ozone(chunk) for chunk in read_table(path, ["o3"], TableOptions())] == [[1.5, -2]]
    (tmp_path / "model_output").write_bytes(b"CDF\x01\0\0\0\0")
    assert not is_table(tmp_path / "model_output")
