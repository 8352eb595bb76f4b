"""What each of AT's pass methods does, as a list of the tracker's operations.

An element is read as AT's integrator reads it: by its `PassMethod` and attributes, not its class.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from quarkring.aperture.tracking import _layout as op
from quarkring.aperture.tracking._magnets import OUTER_DRIFT

# The values that AT's integrators are compiled with, which are not those of `at.constants`.
LIGHT_SPEED = 2.99792458e8  # m/s
ELECTRON_RADIUS = 2.8179403205e-15  # m
ELECTRON_ENERGY = 510.99895069e3  # eV
LARGEST_PHASE = 3.0  # rad in one linear element, which leaves its series exact down to δ = −0.4
LARGEST_FRINGE = 0.5  # rad, likewise for the fringe integral of a bend

Attributes = dict[str, Any]
# A code, whether at constant momentum it is affine in x, px, y and py, and its parameters.
Operation = tuple[int, bool, Sequence[float]]


class UnsupportedError(Exception):
    """The element is left to AT."""


@dataclass(frozen=True)
class Machine:
    energy: float  # eV
    rest_energy: float  # eV, or 0 for AT's electron at the speed of light
    length: float  # m, of one pass through the lattice

    def radiation_constant(self, rest_energy: float) -> float:
        _require(self.energy > 0)
        return 2 / 3 * ELECTRON_RADIUS * (self.energy / (rest_energy or ELECTRON_ENERGY)) ** 3


def _require(condition: Any) -> None:
    if not condition:
        raise UnsupportedError


def _drift(length: float) -> list[Operation]:
    return [(op.DRIFT, True, (length,))] if length else []


def matrix(linear: np.ndarray, offset: Any = 0.0) -> Operation:
    """It counts as affine if δ stays as it is, and ct acts on nothing else."""
    rows = np.empty((6, 7))
    rows[:, :6], rows[:, 6] = linear, offset
    values = rows.ravel().tolist()
    constant = values[28:35] == [0, 0, 0, 0, 1, 0, 0] and values[5::7] == [0, 0, 0, 0, 0, 1]
    return op.MATRIX, constant, values


def rectangle(limits: Any, code: int = op.CHAMBER) -> Operation:
    return code, code == op.CHAMBER, (op.RECTANGLE, *np.ravel(limits).tolist()[:4])


def ellipse(axes: Any) -> Operation:
    a, b = np.ravel(axes).tolist()[:2]
    _require(a and b)
    return op.CHAMBER, True, (op.ELLIPSE, 1 / a, 1 / b, 0.0, 0.0)


def _coefficients(given: Attributes, thin: bool = False) -> tuple[list[float], list[float]]:
    """PolynomB and PolynomA up to the last term that acts, with the KickAngle in them."""
    size = int(given["MaxOrder"]) + 1
    normal, skew = given["PolynomB"].tolist()[:size], given["PolynomA"].tolist()[:size]
    _require(len(normal) == len(skew) == size > 0)
    if "KickAngle" in given:
        x, y = given["KickAngle"].tolist()
        normal[0] -= x if thin else math.sin(x) / given["Length"]
        skew[0] += y if thin else math.sin(y) / given["Length"]
    while len(normal) > 1 and not (normal[-1] or skew[-1]):
        del normal[-1], skew[-1]
    return normal, skew


def _field(normal: list[float], skew: list[float]) -> list[float]:
    if len(normal) <= 2 and not any(skew[1:]):
        return [op.QUADRUPOLE, 1, sum(normal[1:]), 0.0, normal[0], skew[0]]
    upright = op.SEXTUPOLE if len(normal) == 3 and not normal[1] else op.NORMAL
    terms = [term for pair in zip(normal[::-1], skew[::-1], strict=True) for term in pair]
    return [op.GENERAL if any(skew[1:]) else upright, len(normal) - 1, *terms]


def _steps(given: Attributes) -> tuple[float, int]:
    steps = int(given["NumIntSteps"])
    _require(steps > 0)
    return given["Length"] / steps, steps


def _multipole(given: Attributes, machine: Machine, bend: bool, radiates: bool) -> list[Operation]:
    h = given["BendingAngle"] / given["Length"] if bend else 0.0
    (step, steps), (normal, skew) = _steps(given), _coefficients(given)
    if h or any(normal) or any(skew):
        loss = machine.radiation_constant(machine.rest_energy) if radiates else 0.0
        code, affine = op.RADIATING_MAGNET if radiates else op.MAGNET, len(normal) <= 2
        body: list[Operation] = [
            (code, affine and not radiates, [step, steps, h, loss, *_field(normal, skew)]),
            *_drift(step * OUTER_DRIFT),
        ]
    else:
        body = _drift(given["Length"])
    if given.get("FringeQuadEntrance") or given.get("FringeQuadExit"):
        body = _quadrupole_fringe(given, "Entrance") + body + _quadrupole_fringe(given, "Exit")
    if not h:
        return body
    models = given.get("FringeBendEntrance", 1), given.get("FringeBendExit", 1)
    return _bend_edge(given, h, 1, models[0]) + body + _bend_edge(given, h, -1, models[1])


def _edge_angles(given: Attributes, h: float, side: int) -> tuple[float, float]:
    """The pole face's angle at the entrance (1) or the exit (−1), and what the fringe takes off."""
    angle = given["EntranceAngle" if side > 0 else "ExitAngle"]
    integral = given.get("FullGap", 0) * given.get("FringeInt1" if side > 0 else "FringeInt2", 0)
    return angle, h * integral * (1 + math.sin(angle) ** 2) / math.cos(angle)


def _bend_edge(given: Attributes, h: float, side: int, model: int) -> list[Operation]:
    """Model 0 has no fringe, 1 is Brown's, 2 is SOLEIL's and 3 is ThomX's."""
    angle, psi = _edge_angles(given, h, side)
    tangent, psi = math.tan(angle), psi if model else 0.0
    if model == 3:
        return [(op.BEND_EDGE, False, (h * tangent, h, 0.0, math.tan(angle - psi), side, 0.0))]
    _require(abs(psi) < LARGEST_FRINGE)
    vertical = (0.0, h) if model == 2 else (h, 0.0)
    edge = op.BEND_EDGE, True, (h * tangent, *vertical, tangent, 0.0, psi)
    return [edge] if angle or psi else []


def _quadrupole_fringe(given: Attributes, end: str) -> list[Operation]:
    """Model 1 is the hard edge. Model 2, elegant's, puts a linear map on either side of it."""
    model, k = given.get(f"FringeQuad{end}", 0), given["PolynomB"].tolist()[1]
    if not (model and k):
        return []
    edge = op.QUADRUPOLE_FRINGE, False, (k / 12 if end == "Entrance" else -k / 12,)
    if model != 2 or not {"fringeIntM0", "fringeIntP0"} <= given.keys():
        return [edge]
    m, p = np.ravel(given["fringeIntM0"]), np.ravel(given["fringeIntP0"])
    inner, outer = np.eye(6), np.eye(6)
    for plane, g in ((slice(0, 2), k), (slice(2, 4), -k)):
        scale = g * m[1] - k * k * (2 * m[3] / 3 + m[0] * m[2] / 2)
        inner[plane, plane] = _soft_edge(scale, g * m[2], k * k * (m[2] + m[4] + m[0] * m[1]), end)
        scale = g * p[1] + k * k * p[0] * p[2] / 2
        outer[plane, plane] = _soft_edge(scale, g * p[2], k * k * (p[4] - p[0] * p[1]), end)
    return [matrix(outer), edge, matrix(inner)][:: 1 if end == "Entrance" else -1]


def _soft_edge(j1: float, j2: float, j3: float, end: str) -> list[list[float]]:
    scale = math.exp(j1)
    first, last = (scale, (1 + j2 * j3) / scale)[:: 1 if end == "Exit" else -1]
    return [[first, j2 / scale], [scale * j3, last]]


def _curved_bend(given: Attributes, machine: Machine, radiates: bool) -> list[Operation]:
    h, k1 = given["BendingAngle"] / given["Length"], given["PolynomB"].tolist()[1]
    normal = _coefficients(given)[0]
    normal += [0.0] * (len(normal) == 1)
    k2 = normal[2] if len(normal) > 2 else 0.0
    loss = machine.radiation_constant(ELECTRON_ENERGY) if radiates else 0.0
    body = [*_steps(given), h, loss, k1, k2, len(normal) - 1, *normal[::-1]]
    edges = _curved_edge(given, h, k1, 1), _curved_edge(given, h, k1, -1)
    return [edges[0], (op.CURVED_MAGNET, False, body), edges[1]]


def _curved_edge(given: Attributes, h: float, k1: float, side: int) -> Operation:
    angle, psi = _edge_angles(given, h, side)
    tan, reduced, secant = math.tan(angle), math.tan(angle - psi), 1 / math.cos(angle)
    face = 0.5 * h * given.get("H1" if side > 0 else "H2", 0) * secant**3 + k1 * tan
    bent = 0.5 * h * h * tan
    if side > 0:
        second = face, bent * (reduced**2 + secant**2) - face, -face
    else:
        second = face - bent * tan**2, -bent * reduced**2 - face, bent * secant**2 - face
    first = h * tan, h * reduced, -side * h * tan**2 / 2, side * h * secant**2 / 2
    return op.CURVED_EDGE, False, first + second


def _thin_multipole(given: Attributes, _: Machine) -> list[Operation]:
    normal, skew = _coefficients(given, thin=True)
    angles = [0.0, 0.0]
    if "BendingAngle" in given:  # AT reads it reliably only from an array of two dimensions
        _require(given["BendingAngle"].ndim == 2)
        angles = [*given["BendingAngle"].ravel(), 0.0]
    kick = op.THIN_KICK, len(normal) <= 2, [*angles[:2], 0.0, *_field(normal, skew)]
    return [kick] if any(normal) or any(skew) or any(angles) else []


def _corrector(given: Attributes, _: Machine) -> list[Operation]:
    """A parabola, which is a kick half way along but for its shorter path."""
    (x, y), length = given["KickAngle"].tolist(), given["Length"]
    if not (x or y):
        return _drift(length)
    kick = op.THIN_KICK, True, [0.0, 0.0, -length * (x * x + y * y) / 12, *_field([-x], [y])]
    return [*_drift(length / 2), kick, *_drift(length / 2)]


def _linear(length: float, kx: float, ky: float, *others: float) -> Operation:
    _require(max(abs(kx), abs(ky)) * length**2 < LARGEST_PHASE**2)
    return op.LINEAR_MAGNET, True, (length, kx, ky, *others)


def _gradient(given: Attributes) -> float:
    return float(given["PolynomB"][1] if "PolynomB" in given else given.get("K", 0))


def _linear_quadrupole(given: Attributes, _: Machine) -> list[Operation]:
    k = _gradient(given)
    return [_linear(given["Length"], k, -k, 0, 0, 0, abs(k), -abs(k), False)]


def _linear_bend(given: Attributes, _: Machine) -> list[Operation]:
    h, k = given["BendingAngle"] / given["Length"], _gradient(given)
    kx, error = h * h + k, given.get("ByError", 0)
    body = _linear(given["Length"], kx, -k, h, h and h / kx, error, kx, -k, True)
    return [*_bend_edge(given, h, 1, 1), body, *_bend_edge(given, h, -1, 1)]


def _linear_wiggler(given: Attributes, _: Machine) -> list[Operation]:
    ratio = given.get("KxKz", 0)
    ky = 0.5 * given["InvRho"] ** 2 / (1 + ratio)
    return [_linear(given["Length"], ratio * ky, ky, 0, 0, 0, abs(ratio * ky), -abs(ky), False)]


def _solenoid(given: Attributes, _: Machine) -> list[Operation]:
    length, k = given["Length"], given["K"]
    _require(abs(k * length) < 2 * LARGEST_PHASE)
    _require(k or given.keys().isdisjoint(("T1", "T2", "R1", "R2")))  # which AT would then ignore
    return [(op.SOLENOID, True, (length, k))]


def _cavity(given: Attributes, machine: Machine, slips: bool) -> list[Operation]:
    """The phase slips from turn to turn unless the ring is a whole number of wavelengths."""
    frequency, period = given["Frequency"], machine.length / LIGHT_SPEED
    if not given["Voltage"]:
        return _drift(given["Length"])
    slip = math.floor(frequency * period + 0.5) / frequency - period if slips else 0.0
    wave = given["Voltage"] / machine.energy, math.tau * frequency / LIGHT_SPEED
    lags = given.get("TimeLag", 0), LIGHT_SPEED * slip, given.get("PhaseLag", 0)
    half = _drift(given["Length"] / 2)
    return [*half, (op.CAVITY, False, wave + lags), *half]


@dataclass(frozen=True)
class Pass:
    """The body of a pass method, and which of the common attributes AT heeds in it."""

    body: Callable[[Attributes, Machine], list[Operation]]
    misaligned: bool = True  # T1, R1, R2 and T2
    chamber: bool = False  # RApertures and EApertures
    scaled: bool = False  # FieldScaling


def _magnet(body: Callable[..., list[Operation]], **options: bool) -> Pass:
    return Pass(partial(body, **options), chamber=True, scaled=True)


PASSES = {
    "IdentityPass": Pass(lambda given, _: [], chamber=True),
    "DriftPass": Pass(lambda given, _: _drift(given["Length"]), chamber=True),
    "StrMPoleSymplectic4Pass": _magnet(_multipole, bend=False, radiates=False),
    "StrMPoleSymplectic4RadPass": _magnet(_multipole, bend=False, radiates=True),
    "BndMPoleSymplectic4Pass": _magnet(_multipole, bend=True, radiates=False),
    "BndMPoleSymplectic4RadPass": _magnet(_multipole, bend=True, radiates=True),
    "BndMPoleSymplectic4E2Pass": _magnet(_curved_bend, radiates=False),
    "BndMPoleSymplectic4E2RadPass": _magnet(_curved_bend, radiates=True),
    "ThinMPolePass": _magnet(_thin_multipole),
    "CorrectorPass": _magnet(_corrector),
    "Matrix66Pass": Pass(lambda given, _: [matrix(given["M66"])]),
    "QuadLinearPass": Pass(_linear_quadrupole),
    "BendLinearPass": Pass(_linear_bend),
    "WiggLinearPass": Pass(_linear_wiggler),
    "SolenoidLinearPass": Pass(_solenoid),
    "AperturePass": Pass(lambda given, _: [rectangle(given["Limits"])], misaligned=False),
    "EAperturePass": Pass(lambda given, _: [ellipse(given["Axes"])], misaligned=False),
    "LongtAperturePass": Pass(
        lambda given, _: [rectangle(given["Limits"], op.LONGITUDINAL_LIMITS)], misaligned=False
    ),
    "RFCavityPass": Pass(partial(_cavity, slips=True), misaligned=False),
    "CavityPass": Pass(partial(_cavity, slips=False), misaligned=False),
}
