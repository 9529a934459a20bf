"""What the ICON adapter and the ComIn plugin refuse. Their self-checks play ICON."""

import re
import shutil
import subprocess

import netCDF4
import pytest

TOLD = "radiation_reads_o3 = .true."


@pytest.fixture(scope="module")
def built(drop, strict, shell):
    def build(host):
        folder = drop(host)
        shell("make", "-C", folder, "host_check", f"FFLAGS={strict}")
        return folder

    return build


def complaint(folder, *arguments):
    result = subprocess.run([folder / "host_check", *arguments], cwd=folder, capture_output=True, text=True)
    assert result.returncode != 0
    return next(line for line in result.stderr.splitlines() if line.startswith("FINISH"))


@pytest.mark.parametrize("host", ["icon", "comin"])
@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("mode = 'on'", "needs mode = 'climatology', 'passive' or 'coupled', not 'on'"),
        ("mode = coupled", "cannot read &mloz_nml"),
        ("ceiling = 50000.", "cannot read &mloz_nml"),
        ("file = ''", "needs a file for each domain"),
        ("file = 'absent.nc'", "absent.nc"),
        ("vertical = 'pressure'", "trained on height"),
    ],
)
def test_a_bad_namelist_ends_the_run(built, host, entry, cause):
    assert cause in complaint(built(host), f"{TOLD}, {entry}")


def nwp(irad_o3):
    return (
        f"&RUN_NML\n DTIME=600 ,\n IFORCING=3          ,\n /\n&RADIATION_NML\n IRAD_N2O=3,\n IRAD_O3={irad_o3}   ,\n /"
    )


@pytest.mark.parametrize(
    "record",
    [
        *map(nwp, (0, 7, 11, 79)),
        "&RUN_NML\n NSTEPS  =    0,\n IFORCING        =           3,\n IRAD_O3 =           0,\n/",  # as ifx writes it
        "&RUN_NML DTIME=600, IFORCING=2, / X=0, AES_RAD_CONFIG(1)%IRAD_O3=6, AES_RAD_CONFIG(2)%IRAD_O3=1 /",
    ],
)
def test_the_plugin_refuses_radiation_that_ignores_it_whatever_it_is_told(built, record):
    assert "radiation would not see mloz's ozone" in complaint(built("comin"), TOLD, record)


@pytest.mark.parametrize("record", [nwp(10), nwp(12), ""])
def test_the_plugin_must_be_told_what_it_cannot_tell(built, record):
    assert "set radiation_reads_o3" in complaint(built("comin"), "", record)


def test_the_plugin_must_be_told_the_calendar(built):
    assert "cannot tell the calendar" in complaint(built("comin"), f"{TOLD}, calendar = ''")


@pytest.mark.parametrize(
    ("host", "line", "replacement", "cause"),
    [
        ("icon", "call mloz_icon_save()", "", "call mloz_icon_save before"),
        ("icon", "call mloz_icon_ozone(1, o3)", "", "call mloz_icon_ozone in it"),
        ("icon", "call mloz_icon_advance(1, date_after(step), dt)", "", "call mloz_icon_advance after"),
        ("icon", "call mloz_icon_start(date_after(first - 1))", "", "call mloz_icon_start before"),
        ("icon", "o3 = own_ozone", "o3 = 0", "radiation would have no ozone"),
        ("comin", "if (.not. aes) radiation = o3", "o3 = own_ozone", "radiation overwrote mloz's ozone"),
    ],
)
def test_a_host_that_is_wired_wrongly_is_stopped(drop, shell, tmp_path, host, line, replacement, cause):
    folder = shutil.copytree(drop(host), tmp_path / "drop")
    program = folder / f"check/{host}_check.f90"
    assert line in program.read_text()
    program.write_text(program.read_text().replace(line, replacement))
    shell("make", "-C", folder, "host_check", "FFLAGS=-O0 -fopenmp")
    assert cause in complaint(folder, "top = 60000." if replacement == "o3 = 0" else TOLD)


def test_the_adapter_refuses_ecrad_without_ozone(drop, shell, tmp_path):
    folder = shutil.copytree(drop("icon"), tmp_path / "drop")
    stand_ins = folder / "check/icon_stand_ins.f90"
    stand_ins.write_text(stand_ins.read_text().replace("irad_o3 = 7", "irad_o3 = 0"))
    shell("make", "-C", folder, "host_check", "FFLAGS=-O0 -fopenmp")
    assert "ecRad uses no ozone" in complaint(folder)


@pytest.mark.parametrize("host", ["icon", "comin"])
def test_the_log_and_the_namelists_overrides(drop, shell, tmp_path, host):
    """The check runs for two days, so its month is made to end on the 3rd. Its set is marked as unsafe."""
    folder = shutil.copytree(drop(host), tmp_path / "drop")
    domain = folder / "host/mloz_icon_domain.f90"
    domain.write_text(domain.read_text().replace("time%day == 1", "time%day == 3"))
    with netCDF4.Dataset(folder / "check/coefficients.nc", "a") as file:
        file.createVariable("gain_over_limit", "f8", "column")[:] = 2
    shell("make", "-C", folder, "host_check", "FFLAGS=-O0 -fopenmp")
    assert "allow_unsafe=.true." in complaint(folder, TOLD)

    entries = f"{TOLD}, allow_unsafe = .true., extrapolate = .true."
    result = subprocess.run([folder / "host_check", entries], cwd=folder, capture_output=True, text=True, check=True)
    line = r"domain 1, month to 2001-03-03: 0\.\d\d% of .* tropical upper stratosphere was \d\.\d K .* inside its limit"
    assert re.search(line, result.stdout + result.stderr)
