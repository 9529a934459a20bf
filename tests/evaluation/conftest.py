import pytest

from mloz.evaluation.climate import ZonalSums


@pytest.fixture
def started_groups(monkeypatch):
    """A list that gets the columns of each group that is summed."""
    groups = []
    start = ZonalSums.start

    def recording_start(sums, columns):
        groups.append(columns)
        start(sums, columns)

    monkeypatch.setattr(ZonalSums, "start", recording_start)
    return groups
