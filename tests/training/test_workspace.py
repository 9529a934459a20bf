"""Saved work is either as it was saved, or it is not used."""

import numpy as np

from mloz.training.workspace import Workspace

PLACES = np.arange(3)


def test_no_damaged_byte_changes_or_loses_an_array(tmp_path):
    workspace = Workspace(tmp_path, "0" * 16)
    saved = {"first": np.arange(4.0), "second": np.ones(3, bool)}
    workspace.save_sums(PLACES, saved)
    np.testing.assert_equal(workspace.load_sums(PLACES), saved)

    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    refused = 0
    for place in range(len(whole)):
        for bits in (0x01, 0x80):
            damaged = bytearray(whole)
            damaged[place] ^= bits
            path.write_bytes(damaged)
            loaded = workspace.load_sums(PLACES)
            if loaded is None:
                refused += 1
            else:  # the byte was one that nothing reads, such as a date
                np.testing.assert_equal(loaded, saved)
    assert refused > len(whole)
