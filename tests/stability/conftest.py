import pytest

import mloz
from mloz.testbed.atmosphere.clear_sky import load_rrtmg


@pytest.fixture(scope="session")
def rrtmg():
    try:
        load_rrtmg()
    except mloz.MlozError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def tropical():
    return mloz.train(mloz.synth(years=6, latitudes=1, longitudes=1), seasonal=True, alphas=[100])
