"""Tables in the layouts of the air-quality networks' downloads. The values are made up."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import mloz
from surface_builders import field, matched

HOURS = pd.date_range("2018-01-01", "2018-02-28 23:00", freq="h")
DAYS = HOURS[::24]
PPB = np.random.default_rng(0).uniform(10, 50, len(HOURS)).round()
MEANS = pd.Series(PPB, HOURS).resample("MS").mean().to_numpy()
PLACE = {"lat": 45.0, "lon": 5.0}


def plain(**more):
    return pd.DataFrame({**PLACE, "date": HOURS, "obs (ppb)": PPB, **more})


def reference(*tables, units="ppb", **options):
    return matched([field(units=units), *tables], **options).samples.reference


def test_epa_hourly_in_a_zip_with_two_monitors_and_another_pollutant(tmp_path):
    def monitor(code, name, poc, ppm):
        local = {"Date Local": HOURS.strftime("%Y-%m-%d"), "Time Local": HOURS.strftime("%H:%M")}
        gmt = (HOURS + pd.Timedelta("6h")).strftime
        return pd.DataFrame(
            {"State Code": "01", "Site Num": "0023", "Parameter Code": code, "POC": poc, "Latitude": 33.55}
            | {"Longitude": -86.8, "Parameter Name": name, **local, "Date GMT": gmt("%Y-%m-%d")}
            | {"Time GMT": gmt("%H:%M"), "Sample Measurement": ppm, "Units of Measure": "Parts per million"}
            | {"Qualifier": "", "Date of Last Change": "2019-04-04"}
        )

    monitors = [(44201, "Ozone", 1, PPB / 1e3), (44201, "Ozone", 2, PPB / 1e3 + 0.002), (42101, "CO", 1, 0.3)]
    with zipfile.ZipFile(tmp_path / "hourly.zip", "w") as archive:
        archive.writestr("hourly.csv", pd.concat(monitor(*each) for each in monitors).to_csv(index=False))
    options = {"reference": "Sample Measurement"}
    np.testing.assert_allclose(reference(tmp_path / "hourly.zip", **options), MEANS + 1)
    np.testing.assert_allclose(reference(tmp_path / "hourly.zip", where=["POC<2", "state code=1"], **options), MEANS)


def test_epa_daily_maxima_are_not_compared_with_means_unasked(tmp_path):
    name = "Daily Max 8-hour Ozone Concentration"
    for year, (lat, lon) in {
        "a": ("SITE_LATITUDE", "SITE_LONGITUDE"),
        "b": ("Site Latitude", "Site Longitude"),
    }.items():
        days = DAYS[:31] if year == "a" else DAYS[31:]
        rows = {
            "Date": days.strftime("%m/%d/%Y"),
            "Site ID": "010730023",
            name: 0.03,
            "UNITS": "ppm",
            lat: 33,
            lon: -86,
        }
        pd.DataFrame(rows).to_csv(tmp_path / f"{year}.csv", index=False)
    with pytest.raises(mloz.MlozError, match=r"must be hourly.*--measure mean"):
        reference(tmp_path, reference=name)
    np.testing.assert_allclose(reference(tmp_path, reference=name, measure="mean"), [30, 30])
    assert matched([field(times=HOURS), tmp_path], reference=name).measure == "mda8"


def test_openaq_archive_of_many_small_files(tmp_path):
    ends = (HOURS + pd.Timedelta("1h")).strftime("%Y-%m-%dT%H:%M:%S+07:00")
    kinds = [("o3", "ppm", PPB / 1e3), ("pm25", "µg/m³", 12.0)]
    rows = pd.concat(
        pd.DataFrame({"location_id": 7, "datetime": ends, **PLACE, "parameter": kind, "units": units, "value": value})
        for kind, units, value in kinds
    )
    for number, part in rows.groupby(rows.index // 240):
        part.to_csv(tmp_path / f"location-7-{number}.csv.gz", index=False)
    np.testing.assert_allclose(reference(tmp_path / "*.csv.gz", reference="value"), MEANS)
    with pytest.raises(mloz.MlozError, match="parameter holds 'o3', 'pm25'"):
        reference(tmp_path, reference="value", where="parameter=no2")


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_eea_with_its_list_of_stations(tmp_path, form):
    validity = np.resize([1, 1, 2, 3, 1, 1, 1, 1, -1, -99], len(HOURS))
    values, path = np.where(validity > 0, 2 * PPB, 0), tmp_path / f"data.{form}"
    if form == "csv":
        rows = {"SamplingPoint": "SPO-X1_7", "AirPollutant": "O3", "Value": values, "UnitOfMeasurement": "µg/m3"}
        rows |= {"DatetimeBegin": HOURS.strftime("%Y-%m-%d %H:%M:%S +01:00"), "Validity": validity}
        pd.DataFrame(rows).to_csv(path, index=False)
    else:
        rows = {"Samplingpoint": "FR/SPO-X1_7", "Pollutant": 7, "Start": HOURS, "End": HOURS + pd.Timedelta("1h")}
        pd.DataFrame(rows | {"Value": values, "Unit": "ug.m-3", "Validity": validity}).to_parquet(path)
    (tmp_path / "list.csv").write_text("Sampling Point Id\tLongitude\tLatitude\nSPO-X1_7\t5\t45\nSPO-X2_7\t6\t46\n")
    options = {"reference": "Value", "stations": tmp_path / "list.csv"}
    with pytest.raises(mloz.MlozError, match=r"lacks a column for lat and lon.*--stations FILE"):
        reference(path, reference="Value", units="ug m-3")
    with pytest.raises(mloz.MlozError, match="without --standard-temperature"):
        reference(path, **options)
    expected = pd.Series(2 * PPB, HOURS)[validity > 0].resample("MS").mean()
    np.testing.assert_allclose(reference(path, units="ug m-3", **options), expected)
    # The European directive's factor is 1.9957 µg m-3 for each ppb.
    np.testing.assert_allclose(reference(path, standard_temperature=293.15, **options), expected / 1.9957, rtol=2e-4)


def uk_air_lines(cells):
    return [f"{hour:%d/%m/%Y},{hour.hour + 1:02d}:00:00,{cells(value)}" for hour, value in zip(HOURS, PPB, strict=True)]


def test_uk_air_with_two_sites_side_by_side(tmp_path):
    lines = uk_air_lines(lambda value: f"9,V mgm-3,{value},V ugm-3,{value + 5},P ugm-3")
    lines += [lines[0].replace(f"{PPB[0]},V ugm-3", "No data,"), lines[1].replace(f"{PPB[1]},V", "300,S")]
    above = "All Data GMT hour ending\nSite Name,,Hill,,,,Town\nLatitude,,51.5,,,,55\nLongitude,,-0.1,,,,-3\n"
    header = "Date,Time,Carbon monoxide,Status,Ozone,Status,Ozone,Status\n"
    (tmp_path / "uk.csv").write_text(above + header + "\n".join(lines) + "\n\nEnd\n")
    samples = matched([field(units="ug m-3"), tmp_path / "uk.csv"], reference="Ozone").samples
    np.testing.assert_allclose(samples.reference, np.ravel([MEANS, MEANS + 5], "F"))
    assert samples.lat.tolist() == [51.5, 55, 51.5, 55]


def test_uk_air_yearly_file_is_placed_by_its_site_name(tmp_path):
    lines = uk_air_lines(lambda value: f"0.2,R,mgm-3,{value},R,ugm-3")
    header = (
        'Data supplied by UK-AIR\n,,"Hill Top",,,,,\nDate,time,"Carbon monoxide",status,unit,"Ozone",status,unit\n \n'
    )
    (tmp_path / "uk.csv").write_text(header + "\n".join(lines))
    sites = pd.DataFrame({"Site Name": ["Town", "Hill Top"], "Latitude": [55, 51.5], "Longitude": [-3, 0]})
    samples = matched([field(units="ug/m3"), tmp_path / "uk.csv"], reference="Ozone", stations=sites).samples
    np.testing.assert_allclose([samples.reference, samples.lat], [MEANS, [51.5, 51.5]])


def test_columns_of_any_name():
    table = plain().rename(columns={"lat": "Y", "date": "When"})
    with pytest.raises(mloz.MlozError, match="--column lat=NAME --column date=NAME"):
        reference(table)
    np.testing.assert_allclose(reference(table, columns={"lat": "Y", "date": "When"}), MEANS)


@pytest.mark.parametrize(
    "dates",
    [
        {"date": HOURS.strftime("%m/%d/%Y %I:%M %p")},
        {"date": HOURS.strftime("%d.%m.%Y"), "hour": HOURS.hour},
        {"date": HOURS.strftime("%Y%m%d"), "time": HOURS.strftime("%H:%M")},
        {"year": HOURS.year, "month": HOURS.month, "day": HOURS.day, "hour": HOURS.hour + 1},
        {"utc": HOURS.strftime("%Y-%m-%dT%H:%M:%S.000Z")},
    ],
)
def test_dates_in_any_form(dates):
    np.testing.assert_allclose(reference(plain().drop(columns="date").assign(**dates)), MEANS)


def test_the_order_of_day_and_month_is_asked_for():
    table = pd.DataFrame({**PLACE, "date": ["01/01/2018", "01/02/2018"], "obs (ppb)": [30, 35]})
    with pytest.raises(mloz.MlozError, match="--date-order"):
        reference(table)
    assert reference(table, date_order="dmy").tolist() == [30, 35]


@pytest.mark.parametrize("code", [-1, -99, -9999, 888, 999, 999.9, 9999, 99999.99, "No data"])
def test_no_data_codes_are_gaps(code):
    table = plain().astype({"obs (ppb)": object})
    table.loc[::10, "obs (ppb)"] = code
    np.testing.assert_allclose(reference(table), pd.Series(PPB, HOURS).drop(HOURS[::10]).resample("MS").mean())


@pytest.mark.parametrize(
    "units", ["µg/m³", "μg m-3", "ug.m-3", "UG/M3", "ug m**-3", "µg m⁻³", "ug/m^3", "Micrograms/cubic meter (25 C)"]
)
def test_all_spellings_of_a_unit(units):
    table = plain(unit=units).rename(columns={"obs (ppb)": "obs"})
    np.testing.assert_allclose(reference(table, units="micrograms per cubic metre"), MEANS)
    np.testing.assert_allclose(matched([field(4e-8, "kg m-3"), table]).samples.reference, MEANS * 1e-9)


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (pd.concat([plain(kind="a"), plain(kind="b", **{"obs (ppb)": 9})]), {}, "kind ('a', 'b'); select"),
        (plain(flag=np.arange(len(HOURS)) % 2), {}, "flag holds '0', '1', and it is open"),
        (plain(**{"obs_qc": np.resize(["Y", "N"], len(HOURS))}), {}, "obs_qc holds 'n', 'y'"),
        (plain(**{"obs (ppb)": 50}).rename(columns={"obs (ppb)": "obs"}), {}, "state them with --reference-units"),
        (plain(unit="ppb").rename(columns={"obs (ppb)": "obs"}), {"reference_units": "ppm"}, "but the rows of obs"),
        (plain().rename(columns={"obs (ppb)": "obs (ppm)"}), {}, "cannot be in 'ppm'"),
        (plain(), {"where": "site=3"}, "no column 'site'"),
        (plain(), {"where": "site"}, "--where takes"),
        (plain().assign(date=HOURS + pd.Timedelta("365D")), {}, "none of those months"),
    ],
)
def test_what_stays_open_is_refused(table, options, cause):
    with pytest.raises(mloz.MlozError, match=re.escape(cause)):
        reference(table, **options)


def test_where_settles_a_flag():
    table = plain(flag=(np.arange(len(HOURS)) % 10 == 0).astype(int))
    expected = pd.Series(PPB, HOURS).drop(HOURS[::10]).resample("MS").mean()
    np.testing.assert_allclose(reference(table, where="flag=0"), expected)


@pytest.mark.parametrize("step", [1, 3, 24])
def test_a_mean_needs_most_of_its_month(step):
    table = plain()[::step]
    table = table[(table.date < "2018-01-26") | (table.date >= "2018-02-15")]
    found = matched([field(), table])
    assert found.samples.month.tolist() == [12 * 2018]
    assert "1 of the gaps are months with under 75%" in found.notes[1]
    assert len(reference(table, coverage=0.4)) == 2


def test_lone_days_beside_a_daily_station_are_not_monthly_means():
    lone = [plain(lat=lat)[:1] for lat in (10, 20, 30)]
    np.testing.assert_allclose(reference(plain(), *lone), MEANS)


def test_overlapping_downloads_count_once():
    np.testing.assert_allclose(reference(plain(), plain()[:300]), MEANS)


@pytest.mark.parametrize("seed", range(12))
def test_one_record_in_random_forms(tmp_path, seed):
    random = np.random.default_rng(seed)

    def any_of(*choices):
        return choices[random.integers(len(choices))]

    for number, rows in enumerate(np.array_split(random.permutation(len(HOURS)), random.integers(1, 4))):
        units, factor = any_of(("ppb", 1), ("Parts per million", 1e-3), ("nmol/mol", 1), ("mol mol-1", 1e-9))
        dates = HOURS[rows].strftime(any_of("%Y-%m-%d %H:%M", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p"))
        columns = {any_of("lat", "SITE_LATITUDE"): 45.5, any_of("lon", "Longitude (°E)"): any_of(-5.25, 354.75)}
        columns[any_of("date", "datetimeLocal", "Start")] = dates
        values = PPB[rows] * factor
        columns |= any_of({f"obs [{units}]": values}, {"OBS": values, any_of("unit", "obs_units"): units})
        table = pd.DataFrame(columns).iloc[:, random.permutation(len(columns))]
        marks = any_of({"sep": ","}, {"sep": "\t"}, {"sep": ";", "decimal": ","})
        table.to_csv(tmp_path / f"{number}.{any_of('csv', 'txt', 'csv.gz', 'csv.zip')}", **marks)
    np.testing.assert_allclose(reference(tmp_path), MEANS)


def test_a_flag_r_is_good_only_at_uk_air():
    rejected = np.arange(len(HOURS)) % 10 == 0
    table = plain(flag=np.where(rejected, "R", "V"))
    with pytest.raises(mloz.MlozError, match="flag holds 'r', 'v', and it is open"):
        reference(table)
    expected = pd.Series(PPB, HOURS)[~rejected].resample("MS").mean()
    np.testing.assert_allclose(reference(table, where="flag=V"), expected)
    np.testing.assert_allclose(reference(table.assign(flag=table.flag + " ppb"), clock="start"), MEANS)


def test_a_longitude_of_minus_99_9_is_no_gap():
    assert matched([field(), plain(lon=-99.9)]).samples.lon.tolist() == pytest.approx([260.1, 260.1])


def test_a_table_of_one_site_is_placed_by_a_list(tmp_path):
    one_site = pd.DataFrame({"From Date": HOURS.strftime("%d-%m-%Y %H:%M"), "obs (ppb)": PPB})
    one_site.to_csv(tmp_path / "Hill Top.csv", index=False)
    sites = pd.DataFrame({"site": ["Town", "Hill Top"], "lat": [55, 28], "lon": [-3, 77]})
    for table, listed in [(one_site, sites[1:]), (one_site, sites[["lat", "lon"]][1:]), (tmp_path, sites)]:
        samples = matched([field(), table], stations=listed).samples
        np.testing.assert_allclose([samples.reference, samples.lat], [MEANS, [28, 28]])
    with pytest.raises(mloz.MlozError, match="list only that site, or name the file after it"):
        reference(one_site, stations=sites)


@pytest.mark.parametrize(
    ("above", "separator"),
    [
        ("# Station latitude: 28.5\n# Station longitude = 77\ndate obs", " "),
        ("Latitude: 28,5\nLongitude: 77\ndate;obs", ";"),
        ("Latitude,28.5,55\nLongitude,77,-3\ndate,obs,obs at the other site", ","),
    ],
)
def test_a_position_above_the_headings(tmp_path, above, separator):
    values = ["30", "45"] if "other" in above else ["30"]
    rows = [separator.join([f"{day:%Y-%m-%d}", *values]) for day in DAYS]
    (tmp_path / "site.dat").write_text("\n".join([above, *rows]))
    samples = matched([field(), tmp_path], reference_units="ppb").samples
    np.testing.assert_allclose([samples.reference, samples.lat, samples.lon], [[30, 30], [28.5, 28.5], [77, 77]])


def ebas_text(starts, ppb, flags, lon=5.0):
    """Ozone in two units and its spread, under one flag. The second unit is stored in tenths."""
    variables = [
        "end_time of measurement, days from the file reference point",
        "ozone, ug/m3",
        "ozone, nmol/mol, Statistics=arithmetic mean",
        "ozone, nmol/mol, Statistics=stddev",
        "numflag, no unit",
    ]
    comments = ["Data definition: EBAS_1.1", "Station latitude:  45.0", f"Station longitude: {lon}"]
    comments.append("starttime endtime O3 O3 O3 flag")
    header = ["Doe, Jane", "XX01L", "Doe, Jane", "EMEP", "1 1", "2018 01 01 2019 01 01", "0.041667"]
    header += ["days from file reference point", "5", "1 1 0.1 1 1", "999.999999 999.9 9999.0 99.9 9.999999"]
    header += [*variables, "0", str(len(comments)), *comments]
    days = (starts - pd.Timestamp("2018-01-01")) / pd.Timedelta("1D")
    rows = [
        f"{day:10.6f} {day + 1 / 24:10.6f} {2 * value:6.1f} {10 * value:6.1f} 1.0 {flag}"
        for day, value, flag in zip(days, ppb, flags, strict=True)
    ]
    return "\n".join([f"{len(header) + 1} 1001", *header, *rows, ""])


def test_ebas_with_its_flags_scales_and_missing_values(tmp_path):
    flags = np.resize(["0.000", "0.147", "0.456100", *7 * ["0.000"], "0.147456", "0.000"], len(HOURS))
    missing = np.arange(len(HOURS)) % 12 == 11
    (tmp_path / "site.nas").write_text(ebas_text(HOURS, np.where(missing, 999.9, PPB), flags))
    expected = pd.Series(PPB, HOURS)[~missing & (flags != "0.147456")].resample("MS").mean()
    samples = matched([field(), tmp_path], reference="O3 (nmol/mol)").samples
    np.testing.assert_allclose([samples.reference, samples.lat], [expected, [45, 45]])
    with pytest.raises(mloz.MlozError, match=r"two columns named 'O3'.*O3 \(ug/m3\), O3 \(nmol/mol\), O3 stddev"):
        reference(tmp_path, reference="O3")


# Stations that measure exactly the model's ozone, at a longitude whose solar time is none of their clocks'.
STARTS = pd.date_range("2017-12-30", "2018-03-02 23:00", freq="h")  # UTC
TRUTH = np.random.default_rng(1).uniform(10, 70, len(STARTS)).round()
SITE = {"lat": 45.0, "lon": -30.0}


def on_clock(hours_ahead, form="%Y-%m-%d %H:%M"):
    return (STARTS + pd.Timedelta(hours=hours_ahead)).strftime(form)


def as_csv(columns):
    return pd.DataFrame({**SITE, **columns}).to_csv(index=False)


CLOCKS = {
    "EPA": as_csv(
        {"Date Local": on_clock(-5, "%Y-%m-%d"), "Time Local": on_clock(-5, "%H:%M")}
        | {"Date GMT": on_clock(0, "%Y-%m-%d"), "Time GMT": on_clock(0, "%H:%M"), "value": TRUTH}
    ),
    "EEA, Parquet": as_csv(
        {"Samplingpoint": "X", "Pollutant": 7, "Start": on_clock(1), "End": on_clock(2), "Value": TRUTH}
    ),
    "EEA, CSV": as_csv({"DatetimeBegin": on_clock(1) + " +01:00", "DatetimeEnd": on_clock(2), "Value": TRUTH}),
    "OpenAQ archive": as_csv({"location_id": 1, "datetime": on_clock(4) + "+03:00", "parameter": "o3", "value": TRUTH}),
    "OpenAQ explorer": as_csv(
        {"location_id": 1, "parameter": "o3", "value": TRUTH}
        | {"datetimeUtc": on_clock(1) + "Z", "datetimeLocal": on_clock(4) + "+03:00"}
    ),
    "UK-AIR": "All Data GMT hour ending\n"
    + as_csv({"Date": on_clock(0, "%d/%m/%Y"), "Time": [f"{hour + 1}:00" for hour in STARTS.hour], "value": TRUTH}),
    "EBAS": ebas_text(STARTS, TRUTH, len(STARTS) * ["0.000"], SITE["lon"]).replace("O3 O3 O3", "O3 value O3"),
    "stated": as_csv({"date": on_clock(6), "value": TRUTH}),
}


@pytest.mark.parametrize("network", CLOCKS)
def test_a_perfect_model_has_no_bias_in_daily_maxima_on_any_networks_clock(tmp_path, network):
    (tmp_path / "site.txt").write_text(CLOCKS[network])
    model = field(TRUTH[:, None, None], times=STARTS + pd.Timedelta("30min"), lat=[40, 50], lon=[-30, -29])
    clock = "UTC+5,end" if network == "stated" else None
    options = {"reference": "value", "reference_units": "ppb", "measure": "mda8", "clock": clock}
    samples = matched([model, tmp_path / "site.txt"], **options).samples
    assert len(samples) == 2
    np.testing.assert_allclose(samples.reference, samples.ozone, rtol=1e-6)
