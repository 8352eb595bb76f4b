"""What `optimise_aperture` gains on real lattices, with each optimiser, on all cores.

python benchmarks/optimisers.py FOLDER [--methods cmaes tpe nsga2] [--seeds 0 1] [--detuned]

FOLDER holds the lattices of `rings.py`. The areas are measured here, with `find_aperture`.
"""

import argparse
import logging
from contextlib import redirect_stdout
from fnmatch import fnmatchcase
from pathlib import Path

import at
import numpy as np
from measure import print_table
from rings import load_rings

from quarkring import find_aperture, optimise_aperture

# The harmonic families of each ring, and two chromatic ones.
FAMILIES = {
    "BESSY II": (["S3M?D*", "S3M?T*", "S4M?D*", "S4M?T*"], ["S1M*", "S2M*"]),
    "Diamond": (["S1B", "S2B", "S1C", "S2C", "S1D", "S2D"], ["S1A", "S2A"]),
    "NSLS-II": (["SH1*", "SH3*", "SH4*", "SL1*", "SL2*", "SL3*"], ["SM1*", "SM2*"]),
    "ESRF-EBS": (["SD1A", "SD1E", "SF2A", "OF1B", "OF1D"], ["SF2E", "SD1[BD]"]),
}
BOUNDS = (0.5, 1.5)


def detuned(ring: at.Lattice, harmonic: list[str], chromatic: list[str], seed: int) -> at.Lattice:
    """Each harmonic family 20% to 30% off, in either direction, at the same chromaticities."""
    random, changed = np.random.default_rng([seed, 1]), ring.deepcopy()

    def named(pattern: str) -> list[int]:
        magnets = (k for k, each in enumerate(ring) if isinstance(each, at.Multipole))
        return [k for k in magnets if fnmatchcase(ring[k].FamName, pattern)]

    for pattern in harmonic:
        factor = 1 + random.choice([-1, 1]) * random.uniform(0.2, 0.3)
        for index in named(pattern):
            changed[index].PolynomB[2] *= factor
    with redirect_stdout(None):
        at.fit_chrom(changed, *map(named, chromatic), ring.get_chrom()[:2], niter=2)
    return changed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rings", nargs="+", default=list(FAMILIES)[:3], choices=FAMILIES)
    parser.add_argument("--methods", nargs="+", default=["cmaes", "tpe", "nsga2"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    parser.add_argument("--evaluations", type=int, default=300)
    parser.add_argument("--detuned", action="store_true", help="do not start from the design")
    given = parser.parse_args()
    logging.disable(logging.WARNING)

    def row(name: str, ring: at.Lattice, method: str, seed: int) -> list[object]:
        harmonic, chromatic = FAMILIES[name]
        start = detuned(ring, harmonic, chromatic, seed) if given.detuned else ring
        knobs = {pattern: {"factor": BOUNDS, "together": True} for pattern in harmonic}
        found = optimise_aperture(
            start, knobs, chromatic, given.evaluations, seed=seed, method=method
        )
        areas = [f"{1e6 * find_aperture(each).area:.0f}" for each in (ring, start, found.ring)]
        screened = (found.history["turns"] < found.history["turns"][0]).mean()
        return [name, method, seed, *areas, f"{screened:.0%}", f"{found.seconds:.0f}"]

    print_table(
        ["ring", "method", "seed", "design, mm²", "start", "result", "screened out", "seconds"],
        (
            row(name, ring, method, seed)
            for name, ring in load_rings(given.folder, given.rings).items()
            for method in given.methods
            for seed in given.seeds
        ),
    )


if __name__ == "__main__":
    main()
