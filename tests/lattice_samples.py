"""Small rings as text, and their optics from MAD-X, from elegant and from AT."""

import math
import os
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

import at
import numpy as np
from cpymad.madx import Madx

from quarkring import load_ring
from quarkring.aperture.lattice.orbit import without_apertures
from quarkring.aperture.lattice.rings import optics

CASES = Path(__file__).parent / "aperture" / "lattices"
BASE_TUNES = (4.47509, 2.94728)
STRONGER_TUNES = (3.97938, 3.02311)  # with kf = 2.4


class Optics(NamedTuple):
    circumference: float
    tunes: np.ndarray
    chromaticities: np.ndarray
    orbit: np.ndarray  # x, px, y, py at the start
    matrix: np.ndarray  # 4 × 4, of one turn


def case(folder, name="base.madx", extra="", rename=None, **replacements):
    """A copy of a case, with lines added at its end and elements defined otherwise."""
    lines = (CASES / name).read_text().splitlines()
    end = "" if name.endswith(".lte") else ";"
    for label, text in replacements.items():
        (index,) = (n for n, line in enumerate(lines) if line.lower().startswith(f"{label}:"))
        lines[index] = text + end
    path = folder / (rename or name)
    path.write_text("\n".join([*lines, extra]))
    return path


def with_harmonic_families(s3=2.0, s4=-2.0):
    """The built-in ring with a thin sextupole, S3 or S4, before each quadrupole QF or QD."""
    ring, added = load_ring("builtin"), {"QF": ("S3", s3), "QD": ("S4", s4)}
    for index in reversed(range(len(ring))):
        if family := added.get(ring[index].FamName):
            ring.insert(index, at.ThinMultipole(family[0], [0, 0, 0], [0, 0, family[1]]))
    return ring


def tunes(ring):
    figures = optics(ring)
    return figures["tune_x"], figures["tune_y"]


def from_at(ring):
    figures, ring = optics(ring), without_apertures(ring)
    orbit, _ = ring.find_orbit4()
    both = (
        np.array([figures[f"{key}_x"], figures[f"{key}_y"]]) for key in ("tune", "chromaticity")
    )
    return Optics(ring.circumference, *both, orbit[:4], ring.find_m44(orbit=orbit)[0])


@cache
def _madx():
    return Madx(stdout=False)


def from_madx(text, fresh=False):
    """A shared MAD-X is quicker, but remembers options, sequences and errors."""
    madx = Madx(stdout=False) if fresh else _madx()
    madx.input(text)
    table = madx.twiss(rmatrix=True)
    summary = table.summary
    found = Optics(
        summary.length,
        np.array([summary.q1, summary.q2]),
        np.array([summary.dq1, summary.dq2]),
        np.array([table[key][0] for key in ("x", "px", "y", "py")]),
        np.array([[table[f"re{i}{j}"][0] for j in "1234"] for i in "1234"]),
    )
    if fresh:
        madx.quit()
    return found


def run_elegant(path, commands):
    """Run elegant on a lattice; the result reads a parameter or a column of one of its files."""
    folder = path.parent
    (folder / "defns.rpn").write_text(f"{math.pi} sto pi pop\n299792458 sto c_mks pop\n")
    setup = (
        f'&run_setup lattice="{path.name}", p_central_mev=1500, default_order=2, output=out &end'
    )
    (folder / "run.ele").write_text(f"{setup}\n{commands}\n")
    environment = {**os.environ, "RPN_DEFNS": str(folder / "defns.rpn")}

    def run(*command):
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr
        return done.stdout

    run("elegant", "run.ele")
    return lambda file, what: np.array(run("sdds2stream", file, what).split(), float)


def from_elegant(path):
    read = run_elegant(
        path,
        """&run_control &end
        &closed_orbit output=orbit, closed_orbit_accuracy=1e-12, closed_orbit_iterations=500 &end
        &twiss_output filename=twiss, output_at_each_step=1 &end
        &bunched_beam bunch=start, n_particles_per_bunch=20, emit_x=1e-16, emit_y=1e-16 &end
        &track center_on_orbit=1 &end""",
    )
    before, after = (read(file, "-columns=x,xp,y,yp").reshape(-1, 4) for file in ("start", "out"))
    matrix = np.linalg.lstsq(before - before.mean(0), after - after.mean(0))[0].T
    return Optics(
        read("twiss", "-columns=s")[-1],
        read("twiss", "-parameters=nux,nuy"),
        read("twiss", "-parameters=dnux/dp,dnuy/dp"),
        read("orbit", "-columns=x,xp,y,yp")[:4],
        matrix,
    )


def assert_same_optics(ours, theirs, chromaticity=0.2):
    assert abs(ours.circumference - theirs.circumference) < 1e-6
    np.testing.assert_allclose(ours.tunes, theirs.tunes, atol=1e-3)
    np.testing.assert_allclose(ours.orbit, theirs.orbit, atol=1e-9 + 0.02 * abs(theirs.orbit).max())
    np.testing.assert_allclose(ours.matrix, theirs.matrix, atol=0.02)
    np.testing.assert_allclose(ours.chromaticities, theirs.chromaticities, atol=chromaticity)
