"""Choosing predictors: which of a table's columns can serve, and which would make a score look better than it is."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.io.tables.dates import END_HEADING
from mloz.io.tables.headings import ROLES, name_key, normalise, squeezed
from mloz.io.tables.missing import MISSING_WORDS
from mloz.surface.data.networks import own_companions
from mloz.surface.data.samples import GEOGRAPHY, MAX_CATEGORIES, RESULTS, Samples, SurfaceVariable, geographic
from mloz.surface.data.stations import StationRows, StationTable

_MAX_KEPT_LABELS = 1000
_DATE_PARTS = ("year", "month", "day")
_BOOKKEEPING_DATES = ("resulttime", "dateoflastchange")  # of the EEA and the EPA

_DERIVED_FROM_REFERENCE = {"aqi", "daqi", "bias", "error", "residual", "diff", "difference", "exceedance"}
_JUDGED_SAMPLES = 5000
_MIN_DISTINCT_REFERENCES = 10
_MAX_HONEST_CORRELATION = 0.98  # of ranks, with the reference; no model reaches it


# A table's columns


@dataclass
class _ColumnStats:
    """What one column holds, over all the files."""

    variable: SurfaceVariable | None = None
    """Its name and units. None if its heading repeats."""
    labels: set[str] = field(default_factory=set)
    """Its first distinct texts."""
    n_labels: int = 0
    """The cells that have a value, if this is a category."""
    n_numbers: int = 0
    """The same if it is a number, for which `NA` and `None` are no values."""

    def add(self, labels: np.ndarray) -> None:
        counts = pd.Series(labels, dtype=object).value_counts(sort=False).drop("", errors="ignore")
        self.n_labels += int(counts.sum())
        self.n_numbers += int(counts[~counts.index.isin(MISSING_WORDS)].sum())
        if len(self.labels) < _MAX_KEPT_LABELS:
            self.labels.update(counts.index[:_MAX_KEPT_LABELS])

    @property
    def holds_numbers(self) -> bool:
        """Whether most of its texts are numbers. So a typing error is reported, and does not make a category."""
        texts = self.labels - MISSING_WORDS
        return not texts or 2 * sum(map(_looks_like_number, texts)) > len(texts)

    @property
    def n_filled(self) -> int:
        return self.n_numbers if self.holds_numbers else self.n_labels

    @property
    def varies(self) -> bool:
        values = self.labels - MISSING_WORDS if self.holds_numbers else self.labels
        return len(values) > 1


def _looks_like_number(text: str) -> bool:
    """Return whether the text starts as a number does, and goes on as neither a word nor a date."""
    return bool(re.match(r"[-+−<>]?[.,]?\d", text)) and not re.search(r"[a-df-z]{2}|\d[-/:]\d", text)


class TableColumns:
    """What a table's columns hold, from one pass over it. Columns are known by their `name_key`."""

    def __init__(self, table: StationTable, ozone: str) -> None:
        self._ozone = name_key(ozone)
        self._n_rows = 0
        self._stats: dict[str, _ColumnStats] = defaultdict(_ColumnStats)
        self._in_every_file: set[str] | None = None
        self._station_columns: set[str] = set()
        self._no_predictors = set(RESULTS)
        self._geography = list(GEOGRAPHY)
        for rows in table.chosen_rows():
            self._add(rows)

    def _add(self, rows: StationRows) -> None:
        chunk = rows.chunk
        keys = list(map(name_key, chunk.headings))
        self._n_rows += len(chunk)
        if self._in_every_file is None:
            self._in_every_file = set(keys)
        self._in_every_file &= set(keys)
        self._geography = [name for name in self._geography if geographic(name, *rows.position, rows.month) is not None]
        self._station_columns.update(keys[column] for column in chunk.with_role("station"))
        self._no_predictors.update(keys[column] for column in _describing_columns(rows))

        for column, key in enumerate(keys):
            stats = self._stats[key]
            stats.add(chunk.labels(column))
            has_units = stats.variable is not None and stats.variable.units
            if keys.count(key) == 1 and not has_units:
                _, units = rows.units(column, of_whole_row=key == self._ozone)
                stats.variable = SurfaceVariable(chunk.name(column), next(filter(None, units), ""))

    def default_predictors(self, reference: str, with_station: bool) -> list[str]:
        """Return the columns that can serve, sorted so that their order changes nothing, and then the geography."""
        candidates = (self._in_every_file or set()) - self._no_predictors - {name_key(reference)}
        names = []
        for key in sorted(candidates):
            stats = self._stats[key]
            is_mostly_empty = 2 * stats.n_filled <= self._n_rows  # it would cost most rows
            is_informative = stats.varies or key == self._ozone
            is_allowed = key not in self._station_columns or (with_station and len(stats.labels) <= MAX_CATEGORIES)
            if is_informative and is_allowed and not is_mostly_empty:
                names.append(key)
        return names + self._geography

    def describe(self, name: str, categorical: bool) -> SurfaceVariable:
        """Return a column as a predictor. It is a category if it holds text or names the station, or if told so."""
        if name in GEOGRAPHY:
            return SurfaceVariable(name)
        key = name_key(name)
        stats = self._stats.get(key)
        if stats is None or stats.variable is None:
            problem = "no column" if stats is None else "two columns named"
            raise MlozError(f"the table has {problem} {name!r}; it has {', '.join(filter(None, self._stats))}")
        if stats.holds_numbers and not categorical and key not in self._station_columns:
            return stats.variable
        if len(stats.labels) > MAX_CATEGORIES:
            raise MlozError(
                f"{stats.variable.name} is text with more values than the {MAX_CATEGORIES} that a category may have; "
                "leave it out with --predictors"
            )
        return SurfaceVariable(stats.variable.name, "", tuple(sorted(stats.labels)))


def _describing_columns(rows: StationRows) -> list[int]:
    """Return the columns that say where, when or what a row is, and nothing of the weather."""
    chunk = rows.chunk
    is_dated = rows.month is not None
    # Without whole dates, a month or a year is all that tells the season or the trend.
    kept_roles = {"station"} if is_dated else {"station", *_DATE_PARTS}
    columns = []
    for role in ROLES.keys() - kept_roles:
        columns += chunk.with_role(role)
    for column, key in enumerate(map(name_key, chunk.headings)):
        is_other_date = END_HEADING.fullmatch(squeezed(key)) or squeezed(key) in _BOOKKEEPING_DATES
        if not key or key.startswith("unnamed:") or (is_dated and is_other_date):
            columns.append(column)
        if key:
            for role in ("unit", "validity", "flag"):
                columns += own_companions(chunk, column, role)
    return columns


# Predictors that would flatter the score


def counts_rows(values: Floats) -> bool:
    """Return whether the values are row numbers, which predict nothing and make repeated rows look different."""
    return len(values) > 20 and bool((np.diff(values) == 1).mean() > 0.9)


def is_named_after_reference(name: str, reference: str) -> bool:
    """Return whether a name is one such as `AQI` or `bias`, or `obs_max` beside the reference `obs`."""
    words = _words(name)
    return bool(words & _DERIVED_FROM_REFERENCE) or _words(reference) <= words


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", normalise(name)))


def gives_reference_away(values: Floats, samples: Samples, is_category: bool) -> bool:
    """Return whether a predictor sorts the reference into classes, follows it, or is its error from the model."""
    assert samples.reference is not None
    judged = slice(None, None, max(1, len(samples) // _JUDGED_SAMPLES))
    columns = {"predictor": values[judged], "model": samples.ozone[judged], "reference": samples.reference[judged]}
    data = pd.DataFrame(columns).astype(float).dropna()
    if data["predictor"].nunique() < 2 or data["reference"].nunique() < _MIN_DISTINCT_REFERENCES:
        return False
    if _sorts_reference_into_classes(data):
        return True
    return not is_category and (_follows_reference(data) or _is_error_of_model(data))


def _sorts_reference_into_classes(data: pd.DataFrame) -> bool:
    """Return whether the predictor's values mark ranges of the reference that do not overlap, as an index does."""
    classes = data.groupby("predictor")["reference"].agg(["min", "max"]).sort_values("min")
    lowest, highest = classes.to_numpy().T
    has_large_classes = 3 * len(classes) < len(data)  # classes of one sample never overlap
    return has_large_classes and bool((lowest[1:] > highest[:-1]).all())


def _follows_reference(data: pd.DataFrame) -> bool:
    shortfall = 1 - data.corr("spearman")["reference"].abs().fillna(0)
    # Where the model itself follows the reference closely, so may its honest companions.
    return bool(shortfall["predictor"] < min(1 - _MAX_HONEST_CORRELATION, shortfall["model"] / 4))


def _is_error_of_model(data: pd.DataFrame) -> bool:
    """Return whether nine in ten of the predictor's values are a difference, sum or ratio of the two sides."""
    predictor, model, reference = data.to_numpy().T
    size = np.abs(predictor)
    error = np.abs(model - reference)
    with np.errstate(divide="ignore", invalid="ignore"):
        formulas = [error, error**2, model + reference, (model + reference) / 2]
        for ratio in (error / reference, error / model, model / reference, reference / model):
            formulas += [ratio, 100 * ratio]
        misfits = np.nan_to_num(np.abs(size - np.array(formulas)), nan=0)
        return bool((np.quantile(misfits, 0.9, axis=1) < 0.1 * size.std()).any())
