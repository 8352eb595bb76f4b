"""The closed orbit of a ring, or the reason that it has no stable one."""

import warnings

import at
import numpy as np

from quarkring.errors import UserError

APERTURE_ATTRIBUTES = ("RApertures", "EApertures")
APERTURE_INTEGRATORS = ("AperturePass", "EAperturePass", "LongtAperturePass")
CLOSURE = 1e-8  # m and rad, by which a closed orbit may miss itself after a turn
SMALL_DP = 1e-5
GROWTH = 1e-5  # a turn; AT's transfer matrices are finite differences, and good to less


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
    if np.isfinite(matrix).all() and _grows(matrix):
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
    """The same for a ring with its cavities on, and the synchrotron tune."""
    ring = without_apertures(ring)
    orbit = search_orbit(ring)
    matrix = np.full((6, 6), np.nan) if orbit is None else ring.find_m66(orbit=orbit)[0]
    stable = np.isfinite(matrix).all() and not _grows(matrix)
    if not stable:
        closed_orbit(_in_4d(ring))  # which names a transverse cause
    if orbit is None:
        raise UserError(
            f"{_called(ring)} has no closed orbit in 6D. Check that its RF voltage exceeds the "
            "energy lost in a turn (aperture.rf_voltage sets it), set aperture.load."
            "harmonic_number if its RF frequency does not fit its circumference, or set "
            "aperture.six_d to false."
        )
    if not stable:
        raise UserError(
            f"{_called(ring)} is unstable in 6D; check its cavities and damping partition, or "
            "set aperture.six_d to false."
        )
    values, vectors = np.linalg.eig(matrix)
    actions = np.abs((vectors[::2].conj() * vectors[1::2]).imag)  # of each mode in each plane
    longitudinal = np.argmax(actions[2] / (actions.sum(axis=0) + 1e-300))
    return orbit, float(abs(np.angle(values[longitudinal])) / (2 * np.pi))


def dispersive_offset(ring: at.Lattice, dp: float) -> np.ndarray:
    """From the closed orbit on momentum to that at `dp`, for launching particles in 6D.

    Those pass through `dp` and do not stay there, so the orbit need not be stable. In a stop band
    it may not exist either, and the linear dispersion stands in for it.
    """
    if not dp:
        return np.zeros(6)
    ring = _in_4d(without_apertures(ring))
    centre, orbit = closed_orbit(ring), search_orbit(ring, dp=dp)
    if orbit is None:
        return np.asarray((closed_orbit(ring, SMALL_DP) - centre) * dp / SMALL_DP)
    return np.asarray(orbit - centre)


def _in_4d(ring: at.Lattice) -> at.Lattice:
    return ring.disable_6d(at.LongtMotion, copy=True)


def search_orbit(ring: at.Lattice, **options: float | np.ndarray) -> np.ndarray | None:
    """AT's closed orbit, if it does close: where its search fails, AT only warns."""
    try:
        with warnings.catch_warnings(action="ignore"):
            orbit, _ = ring.find_orbit(**options)
    except (at.AtError, np.linalg.LinAlgError):
        return None
    # The sixth coordinate is the lag behind the design particle, which may grow on any orbit.
    miss = (ring.track(orbit)[0].ravel() - orbit)[:5]
    return orbit if np.all(np.abs(miss) < CLOSURE) else None


def _grows(matrix: np.ndarray) -> bool:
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
