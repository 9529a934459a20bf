"""What forcings gain from the one reader of tables. tests/training has the forms of the series."""

import pandas as pd
import pytest

from mloz import MlozError
from mloz.io.forcing_table import read_forcing_table

FRAME = pd.DataFrame({"date": ["1999-12-15", "2000-01-15", "2000-02-15"], "co2": [1.5, 2, -3]})


def assert_is_the_frame(path):
    table = read_forcing_table(path)
    assert (table.names, table.start, table.values.tolist()) == (("co2",), 12 * 1999 + 11, [[1.5], [2], [-3]])


@pytest.mark.parametrize(
    ("name", "save"),
    [("a.xlsx", pd.DataFrame.to_excel), ("a.parquet", pd.DataFrame.to_parquet), ("a.dat.gz", pd.DataFrame.to_csv)],
)
def test_other_containers(tmp_path, name, save):
    save(FRAME, tmp_path / name)
    assert_is_the_frame(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        "Made-up CO2 from 1999 to 2000\nyear month co2\n1999 12 1,5\n2000 1 2\n2000 2 -3\n",
        "# year month co2\n1999 12 1.5\n#1999 12 7\n2000 1 2\n2000 2 -3\n",
        "when;co2\n1999,958;1,5\n2000,042;2\n2000,125;-3\n",
        "co2,month\nNA,Nov 1999\n1.5,Dec 1999\n2,Jan 2000\n-3,Feb 2000\n",
        "date\tco2\n15/12/1999\t1.5\n15/01/2000\t2\n15/02/2000\t-3\n",
    ],
)
def test_other_forms_of_text(tmp_path, text):
    (tmp_path / "co2").write_text(text)
    assert_is_the_frame(tmp_path / "co2")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"date,co2\n01/02/2000,1\n01/03/2000,2\n", "line 2: date '01/02/2000' could have the day or the month first"),
        (b"date;co2\n2000;1.363\n", "line 2: co2 '1.363' could have '.' for decimals or for thousands"),
        (b"year co2 solar\n2000 1 2\n2001 2\n", "line 3: 2 fields"),
        (b"date,co2 (\xb5mol/mol)\n2000,1\n", "not UTF-8 text; save it"),
    ],
)
def test_a_refusal_advises_no_option_that_the_commands_lack(tmp_path, content, cause):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(MlozError, match=cause) as refusal:
        read_forcing_table(tmp_path / "t.csv")
    assert " --" not in str(refusal.value)


def test_a_series_may_have_a_name_that_dates_the_rows_of_stations():
    table = read_forcing_table(pd.DataFrame({"start": [5, 6], "year": [2000, 2001]}))
    assert (table.names, table.start) == (("start",), 12 * 2000)
