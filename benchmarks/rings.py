"""The rings on which tracking and apertures are timed."""

from importlib.resources import files
from pathlib import Path

import at
import numpy as np
from measure import RESOURCES

from quarkring import load_ring

# Each ring's file, and the energy in eV where the file has none.
FILES = {
    "Diamond": ("diamond.mat", None),
    "BESSY II": ("bessy2.mat", None),
    "SOLEIL II": ("soleil2.m", None),
    "BESSY III": ("bessy3.seq", None),
    "Diamond-II": ("diamond2_sixth.lat", None),
    "SLS 2.0": ("sls.madx", 2.7e9),
    "CLIC damping ring": ("clic_dr.madx", None),
    "NSLS-II": ("nsls2_bare.lte", 3e9),
    "CLS 2": ("clsmod.lte", 3e9),
}


def load_rings(folder: Path | None, names: list[str] | None = None) -> dict[str, at.Lattice]:
    """The built-in ring, AT's ESRF-EBS and those in `folder`, or as many of them as are named."""
    sources: dict[str, tuple[Path, float | None]] = {
        "built-in": (RESOURCES / "ring" / "builtin.json", None),
        "ESRF-EBS": (Path(str(files("machine_data") / "hmba.mat")), None),
    }
    for name, (file, energy) in FILES.items():
        if folder and (folder / file).exists():
            sources[name] = folder / file, energy
    return {name: load_ring(sources[name][0], energy=sources[name][1]) for name in names or sources}


def with_offsets(ring: at.Lattice) -> at.Lattice:
    """Every magnet shifted and rolled, by so little that the ring needs no correction."""
    ring, random = ring.deepcopy(), np.random.default_rng(0)
    for magnet in ring.select(at.Multipole):
        dx, dy, tilt = random.normal(size=3) * [3e-7, 3e-7, 1e-5]
        at.shift_elem(magnet, dx, dy)
        at.tilt_elem(magnet, tilt)
    return ring


def with_multipole_errors(ring: at.Lattice) -> at.Lattice:
    """Small normal and skew terms up to the 28-pole in every magnet."""
    ring, random = ring.deepcopy(), np.random.default_rng(0)
    for magnet in ring.select(at.Multipole):
        errors = 1e-7 * random.normal(size=(2, 14)) / 0.02 ** np.arange(14)
        errors[:, :2] = 0
        errors[0, : magnet.MaxOrder + 1] += magnet.PolynomB[: magnet.MaxOrder + 1]
        vars(magnet).update(PolynomB=errors[0], PolynomA=errors[1], MaxOrder=13)
    return ring
