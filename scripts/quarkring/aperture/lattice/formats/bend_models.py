"""Choose among AT's models of a bend, so that a ring has the chromaticities of its own program.

AT's default leaves out the third-order terms of the curvature, and has linear edges. Its E2 pass
has both to second order, as MAD-X does. In elegant and Xsuite each bend has its own settings.

Two other models are not tried. ExactSectorBendPass misses the chromaticity of a bend with a
gradient. Fringe model 3 is not symplectic, so that a ring with a vertical orbit can seem unstable.
"""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto

import at
import numpy as np

from quarkring.aperture.lattice.formats.request import Request
from quarkring.aperture.lattice.orbit import search_orbit, without_apertures
from quarkring.aperture.lattice.periods import periods_by_bend

TOLERANCE = 0.15  # of the chromaticities of the whole ring
MOST_FAMILIES = 60  # that are tried one by one


DEFAULT, SECOND_ORDER = "BndMPoleSymplectic4Pass", "BndMPoleSymplectic4E2Pass"


class BendModel(Enum):
    """How the file's own program treats a bend."""

    SECOND_ORDER = auto()  # in its body and at its edges
    LINEAR_EDGES = auto()
    EXPANDED = auto()  # linear edges, and no term h x (px² + py²)/2 in its body


def _use(method: str, bends: Iterable[at.Dipole]) -> None:
    for bend in bends:
        bend.PassMethod = method


def choose_bend_models(
    request: Request, lattice: at.Lattice, program: str, models: Mapping[str, BendModel]
) -> None:
    """Set the fastest models that give the program's chromaticities, or else the nearest.

    `models` holds the program's model by the name of each bend, unless it is of second order.
    """
    bends = list(lattice.select(at.Dipole))
    if not bends:
        return
    for bend in bends:
        model = models.get(bend.FamName, BendModel.SECOND_ORDER)
        bend.PassMethod = SECOND_ORDER if model is BendModel.SECOND_ORDER else DEFAULT
    wanted = chromaticities(lattice, models)
    if not np.isfinite(wanted).all():
        return
    periods = periods_by_bend(lattice) or 1

    def miss() -> np.ndarray:
        return np.nan_to_num(periods * (chromaticities(lattice) - wanted), nan=1e9)

    tried = []
    for method in (DEFAULT, SECOND_ORDER, None):  # None stands for a mixture
        _use(method or DEFAULT, bends)
        if method is None:
            _mix_models(bends, miss)
        tried.append((np.abs(miss()).max(), [bend.PassMethod for bend in bends]))
        if tried[-1][0] <= TOLERANCE:
            break
    # A later choice has to be clearly nearer.
    enough = max(TOLERANCE, 1.2 * min(missed for missed, _ in tried))
    missed, methods = next(attempt for attempt in tried if attempt[0] <= enough)
    for bend, chosen in zip(bends, methods, strict=True):
        bend.PassMethod = chosen
    request.note(
        f"Bends use {' or '.join(sorted(set(methods)))}. The chromaticities differ by {missed:.2f} "
        f"from those of {program}'s model of a bend."
    )


def _mix_models(bends: Sequence[at.Dipole], miss: Callable[[], np.ndarray]) -> None:
    """Give the E2 pass to those families whose curvature matters more than their edges."""
    families = defaultdict(list)
    for bend in bends:
        families[f"{bend.Length:.2g} {bend.BendingAngle:.2g} {bend.K:.2g}"].append(bend)
    if not 1 < len(families) <= MOST_FAMILIES:
        return
    left, changes = miss(), {}
    for name, members in families.items():
        _use(SECOND_ORDER, members)
        changes[name] = miss() - left
        _use(DEFAULT, members)
    while changes:
        _, best = min((np.linalg.norm(left + change), name) for name, change in changes.items())
        if np.linalg.norm(left + changes[best]) >= np.linalg.norm(left):
            return
        left = left + changes.pop(best)
        _use(SECOND_ORDER, families[best])


def chromaticities(
    lattice: at.Lattice, models: Mapping[str, BendModel] | None = None
) -> np.ndarray:
    """NaN if unstable. With `models`, it adds their terms that AT's default bend leaves out."""
    bare = without_apertures(lattice)
    orbit = search_orbit(bare)
    if orbit is None:
        return np.full(2, np.nan)
    try:
        with warnings.catch_warnings(action="ignore"):
            places = at.Dipole if models else None
            _, whole, at_bends = bare.get_optics(places, orbit=orbit, get_chrom=True)
    except at.AtError, ValueError:
        return np.full(2, np.nan)
    if not models:
        return np.asarray(whole.chromaticity)
    extra = (
        _curvature_terms(bend, entrance, models[bend.FamName])
        for bend, entrance in zip(bare.select(at.Dipole), at_bends, strict=True)
        if bend.PassMethod == DEFAULT
    )
    return np.asarray(whole.chromaticity + sum(extra))


def _curvature_terms(bend: at.Dipole, entrance: np.record, model: BendModel) -> np.ndarray:
    """The chromaticities from H = h x (px² + py²)/2 + h K (x³/3 − x y²/2), to first order:

    ξx = ∫ h (D γx − 2 D′ αx + 2 K D βx) ds / 4π        ξy = ∫ h D (γy − K βy) ds / 4π
    """
    h, gradient = bend.BendingAngle / bend.Length, bend.K
    nodes, weights = np.polynomial.legendre.leggauss(5)
    s = bend.Length * (nodes + 1) / 2
    edge = h * math.tan(bend.EntranceAngle)
    # Row 0 is horizontal and row 1 vertical; columns are the points along the bend.
    focusing = np.array([[gradient + h * h], [-gradient]])
    phase = np.emath.sqrt(focusing) * s
    cos, sin = np.cos(phase).real, s * np.sinc(phase / math.pi).real
    beta0 = entrance.beta[:, None]
    alpha0 = entrance.alpha[:, None] - np.array([[edge], [-edge]]) * beta0
    gamma0 = (1 + alpha0**2) / beta0
    beta = cos**2 * beta0 - 2 * cos * sin * alpha0 + sin**2 * gamma0
    alpha = cos * sin * (focusing * beta0 - gamma0) + (cos**2 - focusing * sin**2) * alpha0
    gamma = (1 + alpha**2) / beta
    d0, slope0 = entrance.dispersion[0], entrance.dispersion[1] + edge * entrance.dispersion[0]
    d = cos[0] * d0 + sin[0] * slope0 + h * s**2 / 2 * np.sinc(phase[0] / math.tau).real ** 2
    slope = -focusing[0] * sin[0] * d0 + cos[0] * slope0 + h * sin[0]
    terms = gradient * d * beta * [[2], [-1]]
    if model is not BendModel.EXPANDED:
        terms += [d * gamma[0] - 2 * slope * alpha[0], d * gamma[1]]
    return np.asarray(terms @ weights * bend.BendingAngle / 8 / math.pi)
