import pickle
from typing import Annotated, Any

import pytest

from mloz import MlozError
from mloz.runtime.keywords import Keywords, public


@public
def fail(message, runs=(), overwrite=False, seasonal=None, **more: Annotated[Any, Keywords(["ozone_units"])]):
    raise MlozError(message)


@pytest.mark.parametrize(
    ("shell", "python"),
    [
        ("give --ozone-units, or --run", "give `ozone_units`, or `runs`"),
        ("--overwrite (--no-seasonal)", "`overwrite=True` (`seasonal=False`)"),
        ("see a--run.nc, --mpi and `mloz train --run x`", "see a--run.nc, --mpi and `mloz train --run x`"),
    ],
)
def test_each_caller_reads_its_own_words(shell, python):
    with pytest.raises(MlozError) as caught:
        fail(shell, ozone_units="ppmv")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.for_shell, str(error)) == (shell, python)


def test_a_mistyped_keyword_is_named():
    with pytest.raises(TypeError, match=r"fail\(\) has no keyword 'ozone_unit'; did you mean 'ozone_units'"):
        fail("", ozone_unit="ppmv")
