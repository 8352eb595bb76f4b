"""Events on which an exported graph is checked, beside any that the user gives."""

from collections.abc import Sequence

import numpy as np

from quarkring.learn.track_names import RANKS, is_probability, track_variables

EVENTS = 1000
MISSING = 0.03  # of the values


def probing_events(names: Sequence[str]) -> np.ndarray:
    """Random events with missing values. Some fill every slot, and the last has no value at all."""
    random = np.random.default_rng(0)
    if variables := track_variables(names):
        shape = EVENTS, 2, RANKS
        values = np.stack([_values(name, shape, random) for name in variables], axis=2)
        filled = np.arange(RANKS) < random.integers(RANKS + 1, size=(EVENTS, 2, 1, 1))
        rows = np.where(filled, values, np.nan).reshape(EVENTS, -1)
    else:
        rows = random.normal(size=(EVENTS, len(names))) * 10 ** random.uniform(-2, 3, (EVENTS, 1))
    rows[: EVENTS // 2][random.random((EVENTS // 2, len(names))) < MISSING] = np.nan
    rows[-1] = np.nan
    return rows.astype(np.float32)


def _values(variable: str, shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """Roughly as basf2 gives them."""
    if is_probability(variable):
        return random.beta(0.2, 0.8, shape)
    if "Hits" in variable:
        return random.poisson(40 if "CDC" in variable else 2, shape).astype(float)
    if variable in ("useCMSFrame(cosTheta)", "useCMSFrame(phi)"):
        return random.uniform(-1, 1, shape) * (np.pi if "phi" in variable else 1)
    if variable in ("dz", "dxdiff", "dydiff", "dzdiff"):
        return 0.03 * random.standard_t(3, shape)
    if variable in ("useCMSFrame(p)", "dr"):
        return random.exponential(0.01 if variable == "dr" else 0.6, shape)
    return random.uniform(0, 1, shape)
