"""`mloz.scenario`: storing a series of forcings in a set."""

from dataclasses import replace

from mloz.coefficients.whole_set import Coefficients, collect
from mloz.io.authorship import written_by
from mloz.io.forcing_table import ForcingInput, table_paths
from mloz.io.output import PathLike, claim_file
from mloz.runtime.keywords import public
from mloz.storage.scenario import extrapolation_notes, with_scenario


@public
def scenario(
    coefficients: Coefficients | PathLike,
    table: ForcingInput,
    output: PathLike | None = None,
    *,
    extrapolate: bool = False,
    overwrite: bool = False,
) -> Coefficients:
    """Store a series of forcings in a set, so that `predict` and any host follow it with no further call.

    Parameters
    ----------
    coefficients
        A set that was trained with `forcing`, or its file. Any series that it holds is replaced.
    table
        A CSV file or a DataFrame, with dates and the series that the set was trained with.
    output
        The file to write. Without it, the set stays in memory.
    extrapolate
        Whether to accept values well outside the trained range. The set then says so.
    overwrite
        Whether to replace an `output` that this function did not write.

    Returns
    -------
    Coefficients

    Examples
    --------
    >>> import pandas as pd
    >>> runs = [mloz.synth(years=1, latitudes=2, longitudes=1, co2=co2) for co2 in (1, 4)]
    >>> tables = [pd.DataFrame({"year": [2000, 2001], "doublings": doublings}) for doublings in (0, 2)]
    >>> pooled = mloz.train(runs=runs, forcing=tables, climatology_run=1)
    >>> rising = mloz.scenario(pooled, pd.DataFrame({"year": [2020, 2050], "doublings": [0.5, 1.0]}))
    >>> len(rising.header.forcings.scenario.values)  # months
    372
    """
    original = Coefficients.given(coefficients)
    with claim_file(output, "scenario", [*original.paths, *table_paths(table)], overwrite=overwrite):
        following = with_scenario(original, table, extrapolate)
        provenance = {**following.header.provenance, **written_by("scenario")}
        provenance.pop("extrapolated", None)  # it spoke of the series that is replaced
        notes = extrapolation_notes(following.header)
        if notes:
            provenance["extrapolated"] = "; ".join(notes)
        header = replace(following.header, provenance=provenance)
        return collect(header, len(original), original.parts(), output)
