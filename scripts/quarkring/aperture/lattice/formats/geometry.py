"""Where an element stands, and the physical aperture around it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import at
import numpy as np

UNLIMITED = 1.0  # m; AT loses a particle there in any case
# The integrators that test RApertures and EApertures at both of their ends.
_TEST_APERTURES = (at.Drift, at.Marker, at.Monitor, at.ThinMultipole)


class Misalignment(NamedTuple):
    """In AT's senses: a rotation is clockwise, looking along the x, y or s axis."""

    dx: float = 0.0
    dy: float = 0.0
    ds: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0
    roll: float = 0.0


ALIGNED = Misalignment()


class Opening(NamedTuple):
    """A particle passes if it is inside both the rectangle and the ellipse."""

    rectangle: tuple[float, float, float, float] | None = None  # x from, to; y from, to
    ellipse: tuple[float, float] | None = None  # the half axes
    dx: float = 0.0
    dy: float = 0.0
    roll: float = 0.0


def half_widths(x: float, y: float) -> tuple[float, float, float, float] | None:
    """A centred rectangle. As in MAD and Elegant, a width of 0 sets no limit."""
    x, y = (width if 0 < width < UNLIMITED else UNLIMITED for width in (x, y))
    return (-x, x, -y, y) if min(x, y) < UNLIMITED else None


def elliptical(x: float, y: float) -> Opening:
    if x > 0 and y > 0:
        return Opening(ellipse=(x, y) if min(x, y) < UNLIMITED else None)
    return Opening(half_widths(x, y))


def place(
    elements: Sequence[at.Element],
    tilt: float = 0.0,
    error: Misalignment = ALIGNED,
    about_centre: bool = False,
) -> None:
    """Tilt magnets by design, which turns a bend's reference orbit too, and misalign them."""
    if not tilt and not any(error):
        return
    pivot = at.ReferencePoint.CENTRE if about_centre else at.ReferencePoint.ENTRANCE
    for element in elements:
        if isinstance(element, at.Drift | at.Marker | at.Monitor | at.RFCavity | at.Corrector):
            continue
        if getattr(element, "BendingAngle", 0) and tilt and any(error):
            _place_tilted_bend(element, tilt, error, pivot)
        else:
            _transform(element, error, pivot, tilt)


def _transform(
    element: at.Element, error: Misalignment, pivot: at.ReferencePoint, tilt: float = 0.0
) -> None:
    at.transform_elem(
        element,
        *error[:3],
        tilt=error.roll,
        pitch=error.pitch,
        yaw=error.yaw,
        tilt_frame=tilt,
        reference=pivot,
    )


def _place_tilted_bend(
    bend: at.Element, tilt: float, error: Misalignment, pivot: at.ReferencePoint
) -> None:
    """AT works out a bend's exit in the horizontal plane, so give it the errors in the bend's."""
    into_frame = complex(math.cos(tilt), -math.sin(tilt))
    shift = complex(error.dx, error.dy) * into_frame
    turn = complex(error.pitch, error.yaw) * into_frame
    error = Misalignment(shift.real, shift.imag, error.ds, turn.real, turn.imag, error.roll)
    # On a copy, since AT would save these settings, and make its own matrices from them again.
    _transform(flat := bend.copy(), error, pivot)
    frame = _roll_matrix(tilt)
    bend.R1, bend.T1 = flat.R1 @ frame, frame.T @ flat.T1
    bend.R2, bend.T2 = frame.T @ flat.R2, frame.T @ flat.T2


def _roll_matrix(angle: float) -> np.ndarray:
    cos, sin = math.cos(angle), math.sin(angle)
    matrix = np.eye(6)
    matrix[:4, :4] = np.kron([[cos, sin], [-sin, cos]], np.eye(2))
    return matrix


def change_of_frame(name: str, dx: float = 0.0, dy: float = 0.0, roll: float = 0.0) -> at.Element:
    """The reference moves by dx and dy, and then rolls, for all the elements that follow."""
    if not (dx or dy or roll):
        return at.Marker(name)
    return at.Marker(name, T1=np.array([-dx, 0, -dy, 0, 0, 0]), R1=_roll_matrix(roll))


def enclose(elements: Sequence[at.Element], openings: Sequence[Opening]) -> list[at.Element]:
    """The parts of one element, with each opening tested at both of its ends."""
    line = list(elements)
    for opening in openings:
        if opening.rectangle is None and opening.ellipse is None:
            continue
        if not (opening.dx or opening.dy or opening.roll) and all(map(_can_hold, line)):
            line = [_limited(element.copy(), opening) for element in line]
            continue
        gate = _limited(at.Marker(f"{elements[0].FamName}.aperture"), opening)
        if opening.dx or opening.dy or opening.roll:
            _transform(
                gate, Misalignment(opening.dx, opening.dy), at.ReferencePoint.ENTRANCE, opening.roll
            )
        line = [gate, *line, gate] if any(part.Length for part in line) else [gate, *line]
    return line


def _can_hold(element: at.Element) -> bool:
    """AT tests an aperture in the element's own frame, and has room for one of each shape."""
    taken = vars(element).keys() & {"R1", "T1", "RApertures", "EApertures"}
    return isinstance(element, _TEST_APERTURES) and not taken


def _limited(element: at.Element, opening: Opening) -> at.Element:
    if opening.rectangle is not None:
        element.RApertures = opening.rectangle
    if opening.ellipse is not None:
        element.EApertures = opening.ellipse
    return element
