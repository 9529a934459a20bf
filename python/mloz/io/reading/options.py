"""What a user may tell the reader about their files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypedDict

from mloz.errors import MlozError
from mloz.geometry.timeline import Step
from mloz.io.output import PathLike
from mloz.io.reading.dates import CALENDARS, calendar_name
from mloz.io.reading.period import Period, PeriodLike, period_text


class ReadKeywords(TypedDict, total=False):
    """The keywords that every function which reads model output passes on to `ReadOptions`."""

    period: PeriodLike | None
    temperature: str | None
    ozone: str | None
    ozone_units: str | None
    grid: PathLike | Sequence[PathLike] | None
    level_field: str | None
    stamp: str | None
    calendar: str | None


@dataclass(frozen=True)
class ReadOptions:
    period: PeriodLike | None = None
    """Text once the options are made."""
    temperature: str | None = None
    ozone: str | None = None
    ozone_units: str | None = None
    grid: PathLike | Sequence[PathLike] | None = None
    """Files with the positions, heights or orography that the output lacks."""
    stamp: str | None = None
    calendar: str | None = None
    level_field: str | None = None
    """The variable that holds each level's height or pressure."""
    lone_step: Step = "day"
    """What a field with one record and no bounds is taken to be."""

    def __post_init__(self) -> None:
        if self.stamp not in (None, "start", "end"):
            raise MlozError(f"--stamp is start or end, not {self.stamp!r}")
        if self.period is not None:
            Period.parse(self.period)
            object.__setattr__(self, "period", period_text(self.period))
        if self.calendar is not None:
            if calendar_name(self.calendar) not in CALENDARS:
                raise MlozError(f"--calendar is one of {', '.join(CALENDARS)}, not {self.calendar!r}")
            object.__setattr__(self, "calendar", calendar_name(self.calendar))

    @classmethod
    def for_two_sides(cls, keywords: Mapping[str, Any], other: str) -> tuple[Self, Self]:
        """Options for two sets of files. `grid` holds for both, unless the second has its own `<other>_grid`."""
        prefix = f"{other}_"
        shared = {name: value for name, value in keywords.items() if not name.startswith(prefix)}
        own = {
            name.removeprefix(prefix): value
            for name, value in keywords.items()
            if name not in shared and value is not None
        }
        return cls(**shared), cls(**shared | own)
