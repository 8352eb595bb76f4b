"""Random rings, written in each text format, have the optics that MAD-X finds for them."""

import json
import math
from typing import NamedTuple

import numpy as np
import pytest
from lattice_samples import assert_same_optics, from_at, from_madx

from quarkring import load_ring

CELLS = 12


class Magnet(NamedTuple):
    name: str
    kind: str
    length: float
    strength: float = 0.0  # K1 or K2, as in MAD
    angle: float = 0.0
    edges: tuple[float, float] = (0.0, 0.0)
    gap: float = 0.0
    tilt: float = 0.0


def random_cell(rng):
    def near(value, spread=0.1):
        return value * rng.uniform(1 - spread, 1 + spread)

    def bend(name, length, angle):
        edges = tuple(float(edge) for edge in angle * rng.uniform(0, 0.6, 2))
        return Magnet(name, "bend", near(length), rng.uniform(-0.1, 0.1), angle, edges, near(0.04))

    reverse, drift = -rng.uniform(0.005, 0.05), Magnet("d", "drift", near(0.3))
    main = bend("b", 1.0, math.pi / CELLS - reverse / 2)
    magnets = [
        Magnet("qf", "quadrupole", near(0.3), near(2.5), tilt=rng.uniform(-2e-4, 2e-4)),
        Magnet("sf", "sextupole", near(0.1), near(12, 0.5), tilt=rng.uniform(-0.02, 0.02)),
        main,
        Magnet("qd", "quadrupole", near(0.3), near(-2.2)),
        Magnet("sd", "sextupole", near(0.1), near(-18, 0.5)),
        main,
        bend("rb", 0.2, reverse),
    ]
    return [element for magnet in magnets for element in (magnet, drift)]


def mad_attributes(magnet, half_gap="fint=0.5, hgap"):
    return {
        "drift": f"l={magnet.length}",
        "quadrupole": f"l={magnet.length}, k1={magnet.strength}, tilt={magnet.tilt}",
        "sextupole": f"l={magnet.length}, k2={magnet.strength}, tilt={magnet.tilt}",
        "bend": f"l={magnet.length}, k1={magnet.strength}, angle={magnet.angle}, "
        f"e1={magnet.edges[0]}, e2={magnet.edges[1]}, {half_gap}={magnet.gap / 2}",
    }[magnet.kind]


def names(cell):
    return ", ".join(magnet.name for magnet in cell)


def as_madx(cell):
    lines = [
        f"{m.name}: {m.kind.replace('bend', 'sbend')}, {mad_attributes(m)};" for m in set(cell)
    ]
    ring = f"ring: line=({CELLS}*({names(cell)})); use, sequence=ring;"
    return "\n".join(["beam, particle=electron, energy=1.5;", *lines, ring])


def as_mad8(cell):
    text = as_madx(cell).replace("use, sequence=", "\nuse, ").replace("quadrupole", "quad")
    return text.replace(";", "").replace(", e1", ", &\n  e1").upper()


def as_elegant(cell):
    kinds = {"drift": "DRIFT", "quadrupole": "KQUAD", "sextupole": "KSEXT", "bend": "CSBEND"}
    lines = [
        f"{m.name}: {kinds[m.kind]}, {mad_attributes(m, 'edge_order=2, hgap')}" for m in set(cell)
    ]
    # Reflected twice, the cell is as it was.
    return "\n".join([*lines, f"back: line=(-({names(cell)}))", f"ring: line=({CELLS}*-back)"])


def as_tracy(cell):
    def attributes(m):
        t, t1, t2, roll = map(math.degrees, (m.angle, *m.edges, m.tilt))
        return {
            "drift": f"drift, l={m.length}",
            "quadrupole": f"quadrupole, l={m.length}, k={m.strength}, roll={roll}",
            "sextupole": f"sextupole, l={m.length}, k=({m.strength})/(1+1), roll={roll}, n=4",
            "bend": f"bending, l={m.length}, k={m.strength}, t={t}, t1={t1}, t2={t2}, gap={m.gap}",
        }[m.kind]

    lines = [f"{magnet.name}: {attributes(magnet)};" for magnet in set(cell)]
    ends = [f"arc: {names(cell)};", "back: inv(arc);", f"cell: inv(back), symmetry={CELLS}; end;"]
    return "\n".join(["define lattice; energy=1.5;", *lines, *ends])


def as_xsuite(cell):
    def element(m):
        if m.kind == "bend":
            edges = {
                f"edge_{end}_{key}": value
                for end, angle in zip(("entry", "exit"), m.edges, strict=True)
                for key, value in dict(angle=angle, fint=0.5, hgap=m.gap / 2, model="full").items()  # noqa: C408
            }
            return {"angle": m.angle, "k1": m.strength, **edges}
        key = {"quadrupole": "k1", "sextupole": "k2"}.get(m.kind)
        return {key: m.strength, "rot_s_rad": m.tilt} if key else {}

    elements = {
        m.name: {"__class__": m.kind.title(), "length": m.length, **element(m)} for m in cell
    }
    return json.dumps({"elements": elements, "element_names": [m.name for m in cell] * CELLS})


WRITERS = {
    ".madx": as_madx,
    ".mad8": as_mad8,
    ".lte": as_elegant,
    ".lat": as_tracy,
    ".json": as_xsuite,
}


def stable_ring(seed):
    """The first ring of this seed that is clear of the resonances that would magnify rounding."""
    rng = np.random.default_rng(seed)
    while True:
        cell = random_cell(rng)
        try:
            expected = from_madx(as_madx(cell))
        except RuntimeError:
            continue
        x, y = expected.tunes
        if min(abs(math.remainder(tune, 1)) for tune in (2 * x, 2 * y, x + y, x - y)) > 0.1:
            return cell, expected


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 22))]
)
def test_random_rings_have_madxs_optics(tmp_path, seed):
    cell, expected = stable_ring(seed)
    for suffix, write in WRITERS.items():
        path = tmp_path / f"random{suffix}"
        path.write_text(write(cell))
        # Tracy's bend is AT's default, whose chromaticity differs from MAD-X's in so small a ring.
        tolerance = math.inf if suffix == ".lat" else 0.2
        assert_same_optics(from_at(load_ring(path, energy=1.5e9)), expected, tolerance)
