"""Compare a converted ring with MAD-X's own optics for it."""

import math
from collections.abc import Sequence
from typing import Any

import at
import numpy as np

from quarkring.aperture.lattice.formats.bend_models import chromaticities
from quarkring.aperture.lattice.formats.request import Request
from quarkring.aperture.lattice.orbit import search_orbit, without_apertures
from quarkring.aperture.lattice.periods import periods_by_bend
from quarkring.errors import UserError

LENGTH_TOLERANCE = 1e-3  # m
TUNE_TOLERANCE = 3e-3
# Of the transfer matrix in normalised coordinates, where a phase error in radians counts as such.
MATRIX_TOLERANCE = 0.1
ORBIT_TOLERANCE = 1e-5, 0.05  # in metres, plus this share of MAD-X's largest orbit


def audit(
    request: Request,
    lattice: at.Lattice,
    whole: at.Lattice,
    nodes: Sequence[Sequence[at.Element]],
    sequence: dict[str, Any],
) -> None:
    """Note the agreement, or refuse.

    `lattice` has just the fields that TWISS reads, and `whole` has all. `nodes` holds the elements
    of `lattice` for each row of MAD-X's table.
    """
    twiss, periods = sequence.get("twiss"), periods_by_bend(lattice) or 1
    lattice = without_apertures(lattice)
    if twiss is None:
        request.warnings.append(
            f"{request.path}: MAD-X's TWISS finds no stable optics, so the ring is not audited."
        )
        return
    if len(twiss["x"]) != len(nodes):
        raise UserError(
            f"{request.path}: MAD-X uses only a part of the sequence. Remove the RANGE of its USE."
        )
    ends = np.cumsum([len(node) for node in nodes])
    orbit = np.array([twiss[key] for key in ("x", "px", "y", "py")]).T
    start = np.array([*orbit[0], 0, 0])
    # Both programs start on MAD-X's orbit, so this works even if AT's ring is unstable.
    passed = lattice.track(start, refpts=at.All)[0][[0, 2], 0, :, 0].T[ends]
    matrices = lattice.find_m44(orbit=start, refpts=at.All)[1][ends]
    least, share = ORBIT_TOLERANCE
    allowed = least + share * np.abs(orbit[:, [0, 2]]).max()
    departure = np.maximum(
        np.abs(passed - orbit[:, [0, 2]]).max(axis=1) / allowed,
        _matrix_departure(matrices, twiss) / MATRIX_TOLERANCE,
    )
    departure = np.nan_to_num(departure, nan=np.inf, posinf=np.inf)
    length = abs(lattice.circumference - twiss["length"]) * periods
    tunes = _tune_difference(lattice, start, twiss) * periods
    figures = f"{tunes:.5f} in tune and {1e3 * length:.3f} mm in circumference"
    if length <= LENGTH_TOLERANCE and tunes <= TUNE_TOLERANCE and departure.max() <= 1:
        # MAD-X differentiates by the energy, and AT by the momentum.
        theirs = lattice.beta * np.array([twiss["dq1"], twiss["dq2"]])
        chromaticity = periods * np.abs(chromaticities(lattice) - theirs).max()
        request.note(
            f"The ring differs from MAD-X's own TWISS by {chromaticity:.2f} in chromaticity, "
            f"{figures}."
        )
        return
    if length <= LENGTH_TOLERANCE and (ptc := sequence.get("ptc")):
        from_ptc = _tune_difference(without_apertures(whole), start, ptc) * periods
        if from_ptc <= TUNE_TOLERANCE:
            request.note(
                f"The ring differs from MAD-X's PTC by {from_ptc:.5f} in tune. It differs from "
                f"TWISS, whose maps end at second order in the closed orbit, by {figures}."
            )
            return
    first = int(np.argmax(departure > 0.02 * min(1.0, departure.max())))
    name = next((node[0].FamName for node in nodes[first::-1] if node), "the start")
    position = lattice.get_s_pos(int(ends[first]))[0]
    difference = (
        f"{request.path}: the ring differs from MAD-X's own TWISS by {figures}. The orbit or the "
        f"optics first differ at {name}, which ends at s = {position:.3f} m."
    )
    if not request.left_out and not request.ignores("audit"):
        raise UserError(
            f"{difference} Simplify that element, or accept the difference by adding audit to "
            "aperture.load.ignore."
        )
    request.warnings.append(difference)


def _matrix_departure(matrices: np.ndarray, twiss: dict[str, Any]) -> np.ndarray:
    """At each node, the largest difference between the transfer matrices from the start."""
    theirs = np.array(twiss["matrices"]).T.reshape(-1, 4, 4)
    normalise = np.zeros_like(theirs)
    for index, plane in ((0, "x"), (2, "y")):
        root = np.sqrt(np.abs(twiss[f"bet{plane}"]))
        normalise[:, index, index] = 1 / root
        normalise[:, index + 1, index] = twiss[f"alf{plane}"] / root
        normalise[:, index + 1, index + 1] = root
    difference = normalise @ (matrices - theirs) @ np.linalg.inv(normalise[0])
    return np.asarray(np.abs(difference).max(axis=(1, 2)))


def _tune_difference(lattice: at.Lattice, guess: np.ndarray, tunes: dict[str, Any]) -> float:
    """Eigenvalues give tunes folded about a half; the matrices vouch for the rest."""
    orbit = search_orbit(lattice, guess=guess)
    matrix = np.full((4, 4), np.nan) if orbit is None else lattice.find_m44(orbit=orbit)[0]
    if not np.isfinite(matrix).all():
        return math.inf
    ours = np.sort(np.abs(np.angle(np.linalg.eigvals(matrix))))[::2] / math.tau
    theirs = sorted(abs(math.remainder(tunes[key], 1)) for key in ("q1", "q2"))
    return float(np.abs(ours - theirs).max())
