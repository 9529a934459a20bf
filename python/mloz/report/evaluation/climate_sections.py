"""The parts of a report that set one mean climate beside a reference."""

import numpy as np
import xarray as xr

from mloz.evaluation.variables import largest
from mloz.report import Content, Section, Table, number
from mloz.report.evaluation.panels import arrange, has_data, section


def with_uncertainty(value: xr.DataArray, uncertainty: xr.DataArray) -> str:
    return f"{number(value, 2)} ± {number(uncertainty, 2)}" if has_data(value) else "–"


def climate_section(metrics: xr.Dataset, run: str) -> Section:
    headings = ["Layer", "Mean bias (%)", "Largest bias (%)", "Ratio of standard deviations", "Drift (% per decade)"]
    rows = []
    for name in metrics["bias"].dropna("layer")["layer"].values:
        layer = metrics.sel(layer=name)
        figures = [number(layer[each], 2) for each in ("bias", "largest_bias", "std_ratio")]
        rows.append([name, *figures, with_uncertainty(layer["drift"], layer["drift_uncertainty"])])
    drift, uncertainty = metrics["zonal_drift"], metrics["zonal_drift_uncertainty"]
    panels = [
        section(metrics["reference_zonal_ozone"], "Mean ozone, reference", "ppmv"),
        section(metrics["zonal_bias"], "Bias", "%", centre=0),
        section(metrics["zonal_std_ratio"], "Ratio of standard deviations", f"{run} / reference", 1, (0.4, 1.6)),
        section(drift, "Drift from the reference", "% per decade", 0, None, abs(drift) > uncertainty, uncertainty),
    ]
    notes = ["Only the places, levels and calendar months that both records have are compared."]
    if not has_data(drift):
        notes.append("A drift needs more than two years of data.")
    else:
        notes.append("Each drift has its 95% interval, which allows for the noise's memory from month to month.")
        if min(drift.shape) > 1:
            notes.append("Dots mark where the interval excludes zero, as chance alone does at one place in twenty.")
    if not has_data(metrics["std_ratio"]):
        notes.append("Standard deviations need ozone that varies, and single days do not compare with monthly means.")
    return Section("Climate", [Table(headings, rows), *arrange(panels, 2), " ".join(notes)])


def response_section(metrics: xr.Dataset, run: str) -> Section:
    """Forced minus control, of both and of their difference."""
    content: list[Content] = []
    for name in ("ozone", "temperature"):
        ours, theirs = (metrics.get(f"{prefix}{name}_response") for prefix in ("", "reference_"))
        if ours is None or theirs is None or not has_data(ours):
            content.append(f"The {name} response needs {name} in all four runs, in the same months of the year.")
            continue
        units, error = ours.attrs["units"], largest(ours - theirs)
        reach = abs(largest(theirs)) or 1.0
        panels = [section(theirs, f"{name.capitalize()}, reference", units, 0, (-reach, reach))]
        # Offline, both have the same temperature.
        if not np.array_equal(ours, theirs, equal_nan=True):
            panels.append(section(ours, f"{name.capitalize()}, {run}", units, 0, (-reach, reach)))
            panels.append(section(ours - theirs, "Difference", units, centre=0))
            content.append(f"The largest error in the {name} response is {error:.2f} {units}.")
        content += arrange(panels, 3)
    return Section("Response to the forcing", content)
