"""Taking the forcings' effect out of the climatology, since a prediction adds it again.

A point's monthly mean holds the effect of whatever forcings its samples had. Those differ from the reference where
the point has gaps, or where a forcing has a trend or an annual cycle of its own.
"""

import numpy as np

from mloz.arrays import Floats
from mloz.geometry.timeline import Timeline
from mloz.statistics.monthly import MonthlyMeans
from mloz.storage import ColumnSet
from mloz.storage.time_terms import with_constant
from mloz.training.job import Job


def departures_where_observed(departures: Floats, ozone: Floats) -> Floats:
    """Return (time, forcing, level, column) the departures (time, forcing), or 0 where ozone has a gap."""
    return np.asarray(departures[:, :, None, None].astype(np.float32) * ~np.isnan(ozone)[:, None])


def remove_forced_part(job: Job, ozone: MonthlyMeans, departures: MonthlyMeans, result: ColumnSet) -> None:
    """Make `result.climatology` that at the forcings' reference. This uses up the sums in `ozone`.

    `ozone` has the shape (batch, level, column of the batch), and `departures` a forcing before the level.
    """
    assert result.forcing_effect is not None
    year = Timeline(job.main.times.calendar, "month", 12 * 2001 + np.arange(12))
    seasons = with_constant(year.mean_harmonics(job.settings.seasonal_model.terms))  # (month, term)
    width = ozone.total.shape[-1]
    for column, effects in enumerate(result.forcing_effect):
        batch, place = divmod(column, width)
        by_month = seasons @ effects.reshape(job.forcing_count, seasons.shape[1], -1)  # (forcing, month, level)
        summed = departures.total[:, batch, :, :, place].swapaxes(0, 1)
        ozone.total[:, batch, :, place] -= (by_month * summed).sum(axis=0)
    climatology, observed = ozone.means()
    np.copyto(result.climatology, climatology[: len(job)], where=observed[: len(job), None])
