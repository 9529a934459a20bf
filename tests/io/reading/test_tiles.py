"""Some of a file's columns, however the file stores them."""

import numpy as np
import pytest

from builders import DIMS, record, saved
from mloz.io.reading import Archive, Reader

SMALL = record(days=5, lat=(-40.0, 10.0, 50.0))
WIDE = record(days=2, lat=np.linspace(-80, 80, 130), lon=np.arange(260.0))


@pytest.mark.parametrize(
    ("data", "dims", "storage", "whole_levels"),
    [
        (SMALL, DIMS, {}, True),
        (SMALL, DIMS, {"chunksizes": (1, 8, 3, 3)}, True),
        (SMALL, DIMS, {"chunksizes": (5, 8, 1, 3)}, False),
        (SMALL, DIMS, {"zlib": True}, False),
        (SMALL, ("time", "lat", "lon", "lev"), {}, False),
        (WIDE, DIMS, {}, False),
    ],
)
@pytest.mark.parametrize("columns", [[4, 5, 6], [7, 0, 5]])
def test_only_small_unbroken_levels_are_read_whole(tmp_path, data, dims, storage, whole_levels, columns):
    field = Archive(saved(data.transpose(*dims), tmp_path / "run.nc", encoding={"ta": storage})).temperature()
    assert field.file_variables[0].read_whole_levels == whole_levels
    with Reader(field.at_columns(np.array(columns))) as reader:
        np.testing.assert_array_equal(reader.read(), data.ta.values.reshape(*data.ta.shape[:2], -1)[:, :, columns])
