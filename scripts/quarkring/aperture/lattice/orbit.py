"""The closed orbit of a ring, or the reason that it has no stable one."""

import warnings
from collections.abc import Iterator

import at
import numpy as np

from quarkring.errors import UserError

APERTURE_ATTRIBUTES = ("RApertures", "EApertures")
APERTURE_INTEGRATORS = ("AperturePass", "EAperturePass", "LongtAperturePass")
CLOSURE = 1e-8  # m and rad, by which a closed orbit may miss itself after a turn
CONVERGENCE = 1e-12  # the step at which the search for one ends
SMALL_DP = 1e-5
GROWTH = 1e-5  # per turn; above the error of AT's transfer matrices, which are finite differences
RF_PHASES = 64  # at which the gain of energy in a turn is sampled, over one RF wave
NEWTON_STEPS = 30  # at most; a flat RF potential needs most of them
DIFFERENCES = np.array([3e-8, 3e-8, 3e-8, 3e-8, 3e-6, 3e-6])  # AT's, for a Jacobian


def has_aperture(element: at.Element) -> bool:
    limits = vars(element).keys() & set(APERTURE_ATTRIBUTES)
    return element.PassMethod in APERTURE_INTEGRATORS or bool(limits)


def without_apertures(ring: at.Lattice) -> at.Lattice:
    """The ring with no vacuum chamber. Elements that had none are shared with `ring`."""
    bare = ring.copy()
    for index, element in enumerate(ring):
        if element.PassMethod in APERTURE_INTEGRATORS:
            bare[index] = at.Marker(element.FamName)
        elif has_aperture(element):
            bare[index] = element.copy()
            for name in APERTURE_ATTRIBUTES:
                vars(bare[index]).pop(name, None)
    return bare


def closed_orbit(ring: at.Lattice, dp: float = 0.0) -> np.ndarray:
    """The six coordinates of the stable closed orbit at the start of a 4D ring."""
    ring = without_apertures(ring)
    where = f" at dp = {dp:g}" if dp else ""
    orbit = search_orbit(ring, dp=dp)
    if orbit is None and dp:
        closed_orbit(ring)
        raise UserError(
            f"{_called(ring)} has no closed orbit{where}, which is beyond its momentum "
            "acceptance; choose an aperture.dp nearer to 0."
        )
    # Unstable optics lose the trial particles of the search, so look at the design orbit then.
    matrix, _ = ring.find_m44(orbit=np.zeros(6) if orbit is None else orbit)
    if np.isfinite(matrix).all() and grows(matrix):
        remedy = "choose an aperture.dp nearer to 0" if dp else "check its quadrupoles"
        raise UserError(
            f"{_called(ring)} is unstable{where}: {_instability(matrix)}, so it has no aperture; "
            f"{remedy}."
        )
    if orbit is None or not np.isfinite(matrix).all():
        on_axis = np.isfinite(ring.track(np.zeros(6))[0]).all()
        if on_axis and not np.isfinite(matrix).all():
            raise UserError(
                f"{_called(ring)} is unstable: a particle next to the axis is lost within a "
                "turn; check its quadrupoles."
            )
        raise UserError(
            f"{_called(ring)} has no closed orbit; check its correctors and alignment errors, "
            "and that no tune is a whole number."
        )
    return orbit


def synchronous_orbit(ring: at.Lattice) -> tuple[np.ndarray, float]:
    """The stable closed orbit at the start of a 6D ring, and the synchrotron tune."""
    ring = without_apertures(ring)
    unstable = False
    for orbit in _fixed_points(ring):
        matrix, _ = ring.find_m66(orbit=orbit)
        if np.isfinite(matrix).all() and not grows(matrix):
            return orbit, _synchrotron_tune(matrix)
        unstable = True
    closed_orbit(in_4d(ring))  # which names a transverse cause
    if unstable:
        raise UserError(
            f"{_called(ring)} is unstable in 6D; check its cavities and damping partition, or "
            "set aperture.six_d to false."
        )
    raise UserError(
        f"{_called(ring)} has no closed orbit in 6D. Check that its RF voltage exceeds the "
        "energy lost in a turn (aperture.rf_voltage sets it), set aperture.load."
        "harmonic_number if its RF frequency does not fit its circumference, or set "
        "aperture.six_d to false."
    )


def main_cavity(ring: at.Lattice) -> at.RFCavity | None:
    """Of the cavities that act on the beam, one of the lowest frequency."""
    acting = [
        each
        for each in ring
        if isinstance(each, at.RFCavity) and each.longt_motion and each.Voltage and each.Frequency
    ]
    return min(acting, key=lambda cavity: cavity.Frequency, default=None)


def _fixed_points(ring: at.Lattice) -> Iterator[np.ndarray]:
    """A 6D closed orbit for each RF phase at which a turn gains no energy, widest bucket first.

    AT's own search tries one phase, which is the stable one only for a positive momentum
    compaction and cavities of one frequency and lag.
    """
    if (cavity := main_cavity(ring)) is None:
        return
    wavelength, length = at.constants.clight / cavity.Frequency, ring.circumference
    slip = np.zeros(6)  # by which the synchronous particle falls behind in a turn
    if cavity.PassMethod != "CavityPass":
        slip[5] = round(length / wavelength) * wavelength - length
    trials = np.zeros((6, RF_PHASES), order="F")
    trials[5] = getattr(cavity, "TimeLag", 0) + wavelength * np.fft.fftfreq(RF_PHASES)
    gaining = ring.track(trials)[0][4, :, 0, 0] > 0
    crossings = np.flatnonzero(gaining != np.roll(gaining, 1))
    widths = (np.roll(crossings, -1) - np.roll(crossings, 1) - 1) % RF_PHASES
    for crossing in crossings[np.argsort(-widths, kind="stable")]:
        guess = trials[:, crossing] - [0, 0, 0, 0, 0, wavelength / RF_PHASES / 2]
        if (orbit := _newton(ring, guess, slip)) is not None:
            yield orbit


def _newton(ring: at.Lattice, orbit: np.ndarray, slip: np.ndarray) -> np.ndarray | None:
    """The point near `orbit` that a turn moves only by `slip`."""
    for _ in range(NEWTON_STEPS):
        start = np.asfortranarray(orbit[:, None] + np.eye(6, 7) * DIFFERENCES[:, None])
        moves = ring.track(start)[0][:, :, 0, 0] - start
        if not np.isfinite(moves).all():
            return None
        miss, jacobian = moves[:, 6] - slip, (moves[:, :6] - moves[:, 6:]) / DIFFERENCES
        step = np.linalg.lstsq(jacobian, miss, rcond=None)[0]
        orbit = orbit - step
        if np.abs(step).max() < CONVERGENCE:
            break
    return orbit if np.abs(miss).max() < CLOSURE else None


def _synchrotron_tune(matrix: np.ndarray) -> float:
    values, vectors = np.linalg.eig(matrix)
    actions = np.abs((vectors[::2].conj() * vectors[1::2]).imag)  # of each mode in each plane
    longitudinal = np.argmax(actions[2] / (actions.sum(axis=0) + 1e-300))
    return float(abs(np.angle(values[longitudinal])) / (2 * np.pi))


def dispersive_offset(ring: at.Lattice, dp: float) -> np.ndarray:
    """From the closed orbit on momentum to that at `dp`, for launching particles in 6D.

    Those pass through `dp` and do not stay there, so the orbit need not be stable. In a stop band
    it may not exist either, and the linear dispersion stands in for it.
    """
    if not dp:
        return np.zeros(6)
    ring = in_4d(without_apertures(ring))
    centre, orbit = closed_orbit(ring), search_orbit(ring, dp=dp)
    if orbit is None:
        return np.asarray((closed_orbit(ring, SMALL_DP) - centre) * dp / SMALL_DP)
    return np.asarray(orbit - centre)


def in_4d(ring: at.Lattice) -> at.Lattice:
    return ring.disable_6d(at.LongtMotion, copy=True)


def search_orbit(ring: at.Lattice, **options: float | np.ndarray) -> np.ndarray | None:
    """AT's closed orbit, if it does close: where its search fails, AT only warns."""
    try:
        with warnings.catch_warnings(action="ignore"):
            orbit, _ = ring.find_orbit(**options)
    except at.AtError, np.linalg.LinAlgError:
        return None
    # The sixth coordinate is the lag behind the design particle, which may grow on any orbit.
    miss = (ring.track(orbit)[0].ravel() - orbit)[:5]
    return orbit if np.all(np.abs(miss) < CLOSURE) else None


def grows(matrix: np.ndarray) -> bool:
    """Whether a one-turn matrix is unstable."""
    return bool(np.abs(np.linalg.eigvals(matrix)).max() > 1 + GROWTH)


def _instability(matrix: np.ndarray) -> str:
    """From the mode that grows, since on a coupled ring the traces of the blocks mislead."""
    values, vectors = np.linalg.eig(matrix)
    mode = np.abs(values).argmax()
    value, vector = values[mode], np.abs(vectors[:, mode])
    if abs(value.imag) > GROWTH:
        return "its tunes are on a coupling resonance"
    plane = "horizontal" if np.hypot(*vector[:2]) > np.hypot(*vector[2:]) else "vertical"
    kind = "an integer" if value.real > 0 else "a half-integer"
    trace = (value + 1 / value).real
    return f"its {plane} mode is in {kind} stop band, with a trace of {trace:.4g}, beyond ±2"


def _called(ring: at.Lattice) -> str:
    return f"The lattice {ring.name!r}" if ring.name else "The lattice"
