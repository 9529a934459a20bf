import shutil

import pytest

import made_up
import mloz


@pytest.fixture(scope="session")
def small_set(tmp_path_factory):
    path = tmp_path_factory.mktemp("set") / "small.nc"
    return made_up.random_set(made_up.rectilinear_grid(9, 13), made_up.heights(30), path, seasonal=True)


@pytest.fixture(scope="session")
def strict():
    """gfortran's flags for every warning, run-time check and floating-point trap."""
    # Some arguments serve only OpenACC's directives, and /= is the one comparison that a NaN passes without a trap.
    allowed = "-Wno-maybe-uninitialized -Wno-unused-dummy-argument -Wno-compare-reals"
    warnings = f"-Wall -Wextra -std=f2008 -Werror {allowed}"
    return f"-O0 -g -fopenmp {warnings} -fcheck=all,no-array-temps -ffpe-trap=invalid,zero,overflow"


@pytest.fixture(scope="session")
def drop(small_set, strict, shell, tmp_path_factory):
    """A source drop with its library built by gfortran, which happens once for each choice of flags."""
    folders, libraries = {}, {}

    def build(host, flags=strict):
        if (host, flags) not in folders:
            folder = mloz.generate(small_set, tmp_path_factory.mktemp("drop"), host=host)
            library = libraries.setdefault(flags, folder)
            for built in [*library.glob("*.o"), *library.glob("*.mod")]:
                shutil.copy(built, folder)
            shell("make", "-C", folder, f"FFLAGS={flags}")
            folders[host, flags] = folder
        return folders[host, flags]

    return build
