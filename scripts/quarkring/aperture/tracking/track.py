"""`track`: particles through a lattice as it is set, in AT's coordinates."""

import at
import numpy as np
from numpy.typing import ArrayLike

from quarkring.aperture.lattice.rings import check_lattice
from quarkring.aperture.tracking.engine import Engine, Tracked, refusals_of_at
from quarkring.aperture.tracking.fast_engine import ENGINES, FastEngine, log
from quarkring.errors import UserError, check_choice, check_count
from quarkring.memory import machine_bytes

# Translating an element takes as long as AT takes for so many steps of one particle, and the
# compiled tracker then saves at least a third of AT's time on it.
STEPS_TO_REPAY_TRANSLATION = 3 * 250


def track(
    ring: at.Lattice,
    particles: ArrayLike,
    turns: int,
    record: bool = False,
    engine: str = "fast",
    *,
    threads: int | None = None,
) -> Tracked:
    """What `ring.track` computes, in 4D or 6D as the lattice is set.

    particles   (6, N): x, px, y, py, δ and ct, as in AT. They are left unchanged
    turns       passes through the lattice's elements, whatever its periodicity, as in AT
    record      keep the coordinates after every turn
    engine      "fast", or "reference" for AT alone
    threads     None is as many as NumPy may use. Results do not depend on it
    """
    check_lattice(ring)
    check_count("turns", turns, least=0)
    check_choice("engine", engine, ENGINES)
    if threads is not None:
        check_count("threads", threads)
    start, turns = _coordinates(particles), int(turns)
    if record and (size := 8 * start.size * turns) > machine_bytes():
        raise UserError(
            f"The trajectories would take {size / 1e9:,.0f} GB and this machine has "
            f"{machine_bytes() / 1e9:,.0f} GB; record fewer particles or fewer turns at a time."
        )
    if collective := {each.FamName for each in ring if sees_whole_beam(each)}:
        log.warning(f"AT tracks everything, since {', '.join(sorted(collective))} needs the beam.")
        return _as_one_beam(ring, start, turns, record)
    alone = start.shape[1] == 1
    if engine == "fast" and not (alone and _is_brief(ring, turns)):
        fast = FastEngine(ring, threads=threads)
        if not (alone and fast.left_to_at):
            return fast.track(start, turns, record)
    return Engine(ring).track(start, turns, record)


def sees_whole_beam(element: at.Element) -> bool:
    """Whether it is a wake or a monitor of moments, which is switched on."""
    return type(element) not in _PLAIN and (
        isinstance(element, at.Collective | at.BeamMoments | at.SliceMoments)
        and element.PassMethod not in ("IdentityPass", "DriftPass")
    )


# `isinstance` of AT's abstract classes is slow, so the usual elements are passed over first.
_PLAIN = {at.Drift, at.Marker, at.Monitor, at.Dipole, at.Quadrupole, at.Sextupole, at.Corrector}


def _coordinates(particles: ArrayLike) -> np.ndarray:
    try:
        given = np.asarray(particles)
    except ValueError:
        given = np.empty(0, object)
    if given.dtype.kind not in "fiu":
        raise UserError("particles must be an array of real numbers, with the shape (6, N).")
    if given.ndim not in (1, 2) or len(given) != 6:
        raise UserError(
            f"particles has the shape {given.shape}; it must be (6, N), with a column of x, px, y, "
            "py, δ and ct for each particle."
        )
    return given[:, None] if given.ndim == 1 else given


def _is_brief(ring: at.Lattice, turns: int) -> bool:
    """Whether AT would be done with one particle before the fast tracker could catch up."""
    steps = sum(vars(element).get("NumIntSteps") or 0.5 for element in ring)
    return bool(turns * steps < STEPS_TO_REPAY_TRANSLATION * len(ring))


def _as_one_beam(ring: at.Lattice, start: np.ndarray, turns: int, record: bool) -> Tracked:
    """One call of AT, which sizes the monitors' buffers and tells the wakes of the bunches."""
    beam = np.array(start, np.float64, order="F")
    places = at.End if record else None
    with refusals_of_at():
        seen, _, data = ring.track(beam, turns, refpts=places, in_place=True, losses=True)
    losses = data["loss_map"]
    beam[:, losses.islost] = np.nan
    seen[:, np.isnan(seen[0])] = np.nan
    survived = np.where(losses.islost, losses.turn, turns).astype(np.int64)
    return Tracked(beam, survived, seen[:, :, 0] if record else None)
