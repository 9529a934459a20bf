"""Fit the spectral terms behind mloz's radiative kernels to RRTMG, and write them into the package.

    python tools/make_kernels.py

It needs the `testbed` extra, and takes about a minute. The atmospheres are drawn at random from formulas, so the terms
owe nothing to any data set or coefficient set.
"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.optimize import least_squares

from mloz.arrays import Floats
from mloz.geometry.vertical import hydrostatic_pressure
from mloz.stability.air import CONVECTION_RATE, sun, typical_humidity
from mloz.stability.kernels import Atmosphere, Longwave, Shortwave, Spectrum, longwave_kernels, solar_kernel
from mloz.testbed.atmosphere.clear_sky import ClearSky, jacobian

Terms = TypeVar("Terms", Longwave, Shortwave)

OUTPUT = Path(__file__).parents[1] / "python/mloz/stability/spectrum.json"
LEVELS = 56
PROBES = 8  # ozone anomalies on which each atmosphere's kernels are compared
EXPONENT_STEPS = {"broadening": 0.5, "hot_lines": 0.005}

# First guesses: five terms for CO2 at 15 µm, two for water vapour, and four for ozone at 9.6 µm. A 0 stays 0.
FIRST_LONGWAVE = Longwave(
    strength=np.array([900, 400, 150, 40, 8, 400, 40, 2500, 900, 200, 30.0]),
    photon_kelvin=np.array([960] * 5 + [400] * 2 + [1500.0] * 4),
    air=np.array([0.006, 0.06, 0.5, 3, 15, 0, 0, 0, 0, 0, 0]),
    water=np.array([1, 0, 0, 0, 0, 50, 2e3, 0.1, 0.1, 0.1, 0.1]),
    ozone=np.array([200, 1e3, 1e3, 0, 0, 0, 0, 1.5e3, 1e4, 4e4, 1.5e5]),
    broadening=np.array([0.6, 0.8, 0.6, 0.4, 0.1, 0.5, 0.5, 0.6, 0.3, -0.1, -0.3]),
    hot_lines=np.array([0.01, 0.005, 0.005, 0.005, 0.005, 0.005, 0.002, 0.005, 0.002, -0.002, -0.002]),
)
# Ozone's Chappuis, Huggins and Hartley bands.
FIRST_SHORTWAVE = Shortwave(
    strength=np.array([400, 20, 8, 5, 5.0]),
    ozone=np.array([60, 600, 5e3, 3e4, 1.5e5]),
    albedo=np.array([0.3, 0.5, 0, 0, 0]),
)


class Sample(NamedTuple):
    """Atmospheres with RRTMG's kernels, which are (atmosphere, heated level, changed level)."""

    air: Atmosphere
    per_kelvin: Floats
    longwave_per_ozone: Floats
    solar_per_ozone: Floats
    warming_per_heating: Floats
    """K for each K/day of radiative heating that lasts: -A⁻¹, with convection in the troposphere."""
    probes: Floats  # (atmosphere, level, probe), in mol/mol


def random_heights(random: np.random.Generator) -> Floats:
    """Return (level,) km: evenly spaced as in a model, or unevenly as where two sets of levels are merged."""
    spacing = np.linspace(random.uniform(0.4, 1.5), random.uniform(1, 2.5), LEVELS)
    spacing *= 1 + random.choice([0, 0.9]) * random.uniform(-1, 1, LEVELS)
    return np.asarray(np.cumsum(spacing) * 70 / spacing.sum())


def random_wiggle(random: np.random.Generator, km: Floats, width: float) -> Floats:
    """Return (level,) a smooth profile of about unit size, with features about `width` km deep."""
    centres = np.arange(0, 80, width)
    bumps = np.exp(-(((km[:, None] - centres) / width) ** 2))
    return np.asarray(bumps @ random.standard_normal(len(centres)))


def random_profiles(random: np.random.Generator, lat: float) -> tuple[Floats, ...]:
    """Return the height, temperature, ozone and share of troposphere of one atmosphere, each (level,)."""
    km = random_heights(random)
    tropical = np.exp(-((lat / 40) ** 4))  # 1 in the tropics, and 0 near the poles
    tropopause = 9 + 7.5 * tropical + random.uniform(-1.5, 1.5)
    ground = 302 - 50 * np.sin(np.radians(lat)) ** 2
    coldest = 216 - 22 * tropical
    temperature = np.interp(km, [0, tropopause, 30, 48, 72], [ground, coldest, 226, 268, 212])
    temperature += (4 + 7 * (1 - tropical)) * random_wiggle(random, km, 14) + random_wiggle(random, km, 4)

    heights = [0, tropopause - 2, tropopause + 3, 23 + 2 * tropical, 32, 40, 50, 72]
    ppmv = [0.03, 0.06, 0.8, 4, 5.5 + 4 * tropical, 7, 3, 0.3]
    ozone = 1e-6 * np.exp(np.interp(km, heights, np.log(ppmv)) + 0.2 * random_wiggle(random, km, 8))
    troposphere = 0.5 - 0.5 * np.tanh(km - tropopause + 1.5)
    return km, temperature, ozone, troposphere


def make_sample(count: int, seed: int) -> Sample:
    """Draw atmospheres, and differentiate RRTMG's heating in each."""
    random = np.random.default_rng(seed)
    lat = random.uniform(-88, 88, count)
    phase = random.random(count)
    profiles = [random_profiles(random, each) for each in lat]
    km, temperature, ozone, troposphere = np.stack(profiles, axis=-1)  # each (level, atmosphere)
    pressure = hydrostatic_pressure(1000 * km, temperature)

    # The steps, 1 K and 5%, are large enough to clear those in RRTMG's tables.
    sky = ClearSky(pressure, lat, troposphere)
    per_kelvin = jacobian(partial(sky.longwave, ozone=ozone), temperature, 1.0).T
    longwave = jacobian(partial(sky.longwave, temperature), ozone, 0.05 * ozone).T
    solar = sky.solar_jacobian(temperature, ozone, phase, 0.05 * ozone).T

    radiating = (1 - troposphere).T[:, :, None] * np.eye(LEVELS)
    damping = radiating @ per_kelvin - CONVECTION_RATE * (np.eye(LEVELS) - radiating)
    # The probes range from one level to a deep layer, mostly in the low stratosphere.
    centres = 9 + 39 * random.random((count, 1, PROBES)) ** 1.5
    widths = np.geomspace(0.7, 8, PROBES)
    probes = ozone.T[:, :, None] * np.exp(-(((km.T[:, :, None] - centres) / widths) ** 2))
    # A gain's error is a relative one, so scale each probe to about the same warming, unless it gives next to none.
    warming_per_heating = -np.linalg.solve(damping, radiating)
    warming = np.linalg.norm(warming_per_heating @ (longwave + solar) @ probes, axis=1, keepdims=True)
    probes *= 20 / (warming + 5)

    humidity = typical_humidity(pressure, lat, troposphere)
    daylight, cosine = sun(lat[:, None], phase[:, None])
    air = Atmosphere(pressure.T, temperature.T, ozone.T, humidity.T, daylight, cosine)
    return Sample(air, per_kelvin, longwave, solar, warming_per_heating, probes)


def true_warming(sample: Sample) -> Floats:
    """Return (atmosphere, level, probe) the lasting warming in K that RRTMG gives for each probe."""
    return sample.warming_per_heating @ ((sample.longwave_per_ozone + sample.solar_per_ozone) @ sample.probes)


def solar_errors(sample: Sample, terms: Shortwave) -> Floats:
    """Return the error in each probe's warming that comes from the solar kernel."""
    error = solar_kernel(sample.air, terms) - sample.solar_per_ozone
    return sample.warming_per_heating @ (error @ sample.probes)


def longwave_errors(sample: Sample, terms: Longwave) -> Floats:
    """Return the errors in each probe's warming that come from each of the two longwave kernels, to first order."""
    per_kelvin, per_ozone = longwave_kernels(sample.air, terms)
    from_kelvin = (per_kelvin - sample.per_kelvin) @ true_warming(sample)
    from_ozone = (per_ozone - sample.longwave_per_ozone) @ sample.probes
    return sample.warming_per_heating @ np.stack([from_kelvin, from_ozone])


def fit(errors: Callable[[Terms], Floats], first: Terms) -> Terms:
    """Return the terms with the least squared errors, starting from the `first` guess."""
    guess = np.array(first)
    free = guess != 0
    # Exponents may change sign, so they move by steps. The other numbers move by factors, and stay positive.
    step = np.array([EXPONENT_STEPS.get(name, 0.0) for name in first._fields])[:, None]

    def terms(moves: Floats) -> Terms:
        move = np.zeros_like(guess)
        move[free] = moves
        moved = np.where(step > 0, guess + step * move, guess * np.exp(move))
        return type(first)(*moved)

    def residuals(moves: Floats) -> Floats:
        # A slight pull to the first guess settles what the sample leaves open.
        return np.concatenate([errors(terms(moves)).ravel(), 0.5 * moves])

    solution = least_squares(residuals, np.zeros(free.sum()), max_nfev=40, ftol=1e-3)
    return terms(solution.x)


def relative_error(sample: Sample, spectrum: Spectrum) -> float:
    """Return the RMS error of the probes' warming, as a share of its RMS."""
    error = longwave_errors(sample, spectrum.longwave).sum(axis=0) + solar_errors(sample, spectrum.shortwave)
    return float(np.linalg.norm(error) / np.linalg.norm(true_warming(sample)))


def write(spectrum: Spectrum) -> None:
    """Write the terms to five digits."""
    stored: dict[str, dict[str, list[float]]] = {"longwave": {}, "shortwave": {}}
    for part, terms in spectrum._asdict().items():
        for name, values in terms._asdict().items():
            stored[part][name] = [float(f"{value:.5g}") for value in values]
    OUTPUT.write_text(json.dumps(stored, indent=1) + "\n")


def main() -> None:
    """Fit the terms, write them, and say how well they do on other atmospheres."""
    sample = make_sample(120, seed=0)
    longwave = fit(partial(longwave_errors, sample), FIRST_LONGWAVE)
    shortwave = fit(partial(solar_errors, sample), FIRST_SHORTWAVE)
    spectrum = Spectrum(longwave, shortwave)
    write(spectrum)
    print(f"Wrote {OUTPUT}")
    print(f"The warming is {relative_error(make_sample(40, seed=1), spectrum):.1%} off in 40 other atmospheres.")


if __name__ == "__main__":
    main()
