"""The experiments: table 1 of the mloz paper, and a few more."""

from dataclasses import dataclass

from mloz.testbed.atmosphere.world import World


@dataclass(frozen=True)
class Scale:
    latitudes: int
    years: int
    training_years: int
    compared_years: int
    """The last so many, of runs in the first host."""
    second_host_years: int

    def world(self, second_host: bool = False, smooth: bool = False) -> World:
        if second_host:
            return World(self.latitudes, 1, "icon", "noleap", biased=True)
        return World(self.latitudes, 1, fine_structure=0 if smooth else 1)


FULL = Scale(latitudes=12, years=50, training_years=40, compared_years=20, second_host_years=30)
QUICK = Scale(latitudes=3, years=3, training_years=3, compared_years=2, second_host_years=2)


@dataclass(frozen=True)
class Experiment:
    name: str
    forcing: str
    """control, 4xco2 or ramp"""
    ozone: str
    """chemistry, linoz, prescribed or mloz"""
    source: str = ""
    """The coefficient set, or the run whose climatology is used."""
    second_host: bool = False
    is_reference: bool = False
    """References have their own weather. All other runs with one forcing share another."""
    keeps_days: bool = False
    smooth: bool = False

    @property
    def seed(self) -> int:
        return (
            1 + ("control", "4xco2", "ramp").index(self.forcing) + 10 * (not self.is_reference) + 100 * self.second_host
        )

    def co2(self, years: float) -> float:
        """The second host, like ICON in the paper, starts in equilibrium."""
        if self.forcing == "control" or (years < 0 and not self.second_host):
            return 1.0
        return 4.0 if self.forcing == "4xco2" else float(1.01**years)


CLIMATES = ("control", "4xco2")
VARIANTS = {"mloz": False, "seasonal": True}
"""The names of the two kinds of coefficient set, and whether each is seasonal."""
DAMPED_ALPHAS = (300, 1e3, 3e3, 1e4, 3e4, 1e5, 3e5, 1e6, 1e7)
TRANSFERS = {
    "mloz": ("mloz", "both"),
    "seasonal": ("seasonal", "both"),
    "mean": ("mloz", "mean"),
    "seasonal-mean": ("seasonal", "mean"),
    "damped-mean": ("damped", "mean"),
}
"""For each transferred set: the set that it comes from, and what is recalibrated."""

REFERENCES = [
    Experiment(f"chemistry-{forcing}", forcing, "chemistry", is_reference=True, keeps_days=forcing != "ramp")
    for forcing in (*CLIMATES, "ramp")
] + [Experiment("chemistry-smooth", "control", "chemistry", is_reference=True, keeps_days=True, smooth=True)]
SECOND_HOST_REFERENCES = [
    Experiment(f"host2-prescribed-{c}", c, "prescribed", f"chemistry-{c}", True, True, keeps_days=c == "control")
    for c in CLIMATES
]
FREE_RUNS = [
    *(Experiment(f"noise-{c}", c, "chemistry") for c in CLIMATES),
    *(Experiment(f"fixed-{c}", c, "prescribed", "chemistry-control") for c in CLIMATES),
    *(Experiment(f"linoz-{c}", c, "linoz", "chemistry-control") for c in CLIMATES),
    *(Experiment(f"{v}-{c}", c, "mloz", f"{v}-{c}", keeps_days=v == "mloz") for v in VARIANTS for c in CLIMATES),
    *(Experiment(f"host2-{v}-{c}", c, "mloz", f"host2-{v}-{c}", True) for v in TRANSFERS for c in CLIMATES),
    *(Experiment(f"pooled-{v}-ramp", "ramp", "mloz", f"{v}-pooled") for v in VARIANTS),
    *(Experiment(f"misused-{v}-4xco2", "4xco2", "mloz", f"{v}-control") for v in VARIANTS),
    *(Experiment(name, "control", "mloz", name, smooth=True) for name in ("smooth-mloz", "smooth-damped")),
]
