import shutil
import subprocess

import pytest
import xarray as xr

from builders import saved


@pytest.fixture
def tool(tmp_path):
    """Runs `command` on the inputs, and gives the output's path."""

    def run(command, *inputs):
        words = command.split()
        if not shutil.which(words[0]):
            pytest.skip(f"{words[0]} is not installed; ci/setup.sh installs it for the tests")
        paths = [tmp_path / f"{len(list(tmp_path.iterdir()))}-{number}.nc" for number in range(len(inputs) + 1)]
        given = [
            saved(data, path, unlimited_dims=["time"]) if isinstance(data, xr.Dataset) else data
            for data, path in zip(inputs, paths, strict=False)
        ]
        done = subprocess.run([*words, *given, paths[-1]], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return paths[-1]

    return run
