"""Each element and attribute, one at a time, against MAD-X and against elegant."""

import shutil

import at
import numpy as np
import pytest
from lattice_samples import (
    CASES,
    assert_same_optics,
    case,
    from_at,
    from_elegant,
    from_madx,
    run_elegant,
)

from quarkring import load_ring
from quarkring.aperture.lattice.formats.elegant.convert import OBSERVERS, TYPES

needs_elegant = pytest.mark.skipif(
    not shutil.which("elegant"), reason="elegant is not on the PATH; conda-forge has it"
)
SELECT = "select, flag=error, clear; select, flag=error, range=x;"
# The element x, and what follows the USE.
MADX = [
    ("quadrupole, l=0.2, k1=0.1, k1s=0.03, tilt=0.1", ""),
    ("sextupole, l=0.2, k2=5, k2s=8, tilt=0.2", "ealign, dx=1e-3, dy=2e-3;"),
    ("octupole, l=0.2, k3=2000, k3s=1000", "ealign, dx=3e-3, dy=2e-3;"),
    ("multipole, knl={0, 0.02, 2}, ksl={0, 0.01}, tilt=0.1", "efcomp, dkn={1e-4, 0.01};"),
    ("multipole", "efcomp, dkn={1e-4}, dks={2e-4, 0.01};"),
    ("multipole, knl={0.011}, angle=0.0109, lrad=0.02", ""),
    ("multipole, ksl={0.01}, lrad=0.02", ""),
    ("kicker, l=0.2, hkick=1e-4, vkick=-2e-4, tilt=0.3", "efcomp, dkn={1e-4}, dks={3e-5};"),
    ("hkicker, kick=1e-4", "ealign, dpsi=0.3;"),
    ("vkicker, kick=1e-4", ""),
    ("solenoid, l=0.3, ks=0.1", ""),
    ("srotation, angle=0.02", ""),
    ("matrix, l=0.1, rm12=0.1, rm21=-0.02, rm22=0.998, rm34=0.1", ""),
    ("dipedge, h=0.2, e1=0.1, fint=0.5, hgap=0.05, tilt=0.3", ""),
    ("sbend, l=0.1, angle=0.01, e1=0.2, e2=0.1, fint=0.7, fintx=0.2, hgap=0.1, h1=9, h2=4", ""),
    ("sbend, l=0.1, angle=0.01, k0=0.102, e1=0.2, k1=0.1, k2=3", "efcomp, dkn={1e-4, 1e-2, 0.1};"),
    ("sbend, l=0.1, k0=0.003, e1=0.4", ""),
    ("sbend, l=0.1, angle=0.01, e1=0.2, e2=0.3, kill_ent_fringe", ""),
    ("rbend, l=0.1, angle=-0.01, k1=0.2, tilt=0.5", ""),
    ("sbend, l=0.1, angle=0.01, k1=0.2, tilt=1", "ealign, dx=1e-3, ds=1e-2, dphi=4e-3, dpsi=1e-2;"),
    *(
        (magnet, f"ealign, {error};")
        for magnet in ("quadrupole, l=0.3, k1=0.2", "sbend, l=0.3, angle=0.01, k1=0.2")
        for error in ("dx=1e-3", "dy=1e-3", "ds=0.02", "dphi=5e-3", "dtheta=5e-3", "dpsi=0.02")
    ),
]
ELEGANT = [
    "KQUAD, L=0.2, K1=0.1, TILT=0.1, DX=1e-3, DY=2e-3, DZ=0.01, FSE=0.2, N_SLICES=10",
    "QUADRUPOLE, L=0.2, K1=0.1, HKICK=1e-4, VKICK=2e-4, HCALIBRATION=0.5",
    "KSEXT, L=0.2, K2=9, TILT=0.2, DX=1e-3, DY=2e-3, FSE=0.1, N_SLICES=10",
    "KSEXT, L=0.2, K2=9, K1=0.1, J1=0.05, TILT=0.2, N_SLICES=10",
    "KOCT, L=0.2, K3=300, DX=3e-3, DY=2e-3",
    "MULT, KNL=0.01, TILT=0.3, FACTOR=2",
    "MULT, L=0.1, ORDER=2, KNL=3, DX=2e-3",
    "EKICKER, L=0.2, HKICK=1e-4, VKICK=-2e-4, TILT=0.3, VCALIBRATION=2",
    "HKICK, KICK=1e-4, TILT=0.3, CALIBRATION=2",
    "EVKICK, KICK=1e-4",
    "SOLE, L=0.3, KS=0.1",
    "ROTATE, TILT=0.02",
    "CSBEND, L=0.1, ANGLE=0.01, E1=0.2, E2=0.1, FINT1=0.9, HGAP=0.1, K1=0.1, K2=3",
    "CSBEND, L=0.1, ANGLE=0.01, E1=0.2, E2=0.1, EDGE1_EFFECTS=0",
    "CSBEND, L=0.1, ANGLE=0.01, E1=0.1, K1=0.2, FSE=0.02, FSE_DIPOLE=0.01, FSE_QUADRUPOLE=0.1",
    "CSBEND, L=0.3, ANGLE=0.01, K1=0.1, ETILT=0.02",
    "CSBEND, L=0.3, ANGLE=0.01, K1=0.2, DX=1e-3, DY=1e-3, DZ=0.01",
    "SBEND, L=0.1, ANGLE=0.01, K1=0.2, TILT=0.5, E1=0.1, H1=9, EDGE_ORDER=2",
    "RBEN, L=0.1, ANGLE=-0.01, E1=0.1",
]


def madx_file(folder, element, errors):
    """The base ring, with tunes further from the half integers, and one more element."""
    ring = f"kf = 2.45; kd = -2.05; x: {element}; ring: line=(5*cell, x, 7*cell)"
    return case(folder, extra=SELECT + errors, ring=ring)


def elegant_file(folder, element, reflect=""):
    """The same, with enough slices that elegant's tracking agrees with its matrices."""
    return case(
        folder,
        "base.lte",
        qf="QF: KQUAD, L=0.3, K1=2.45, N_SLICES=20",
        qd="QD: KQUAD, L=0.3, K1=-2.05, N_SLICES=20",
        b="B: CSBEND, L=1, ANGLE=0.2617993877991494, N_SLICES=50",
        ring=f"X: {element}\nXX: LINE=(X,D)\nRING: LINE=(5*CELL,{reflect}XX,7*CELL)",
    )


@pytest.mark.slow
@pytest.mark.parametrize(("element", "errors"), MADX)
def test_madx_elements(tmp_path, element, errors):
    path = madx_file(tmp_path, element, errors)
    assert_same_optics(from_at(load_ring(path)), from_madx(path.read_text(), fresh=True))


@pytest.mark.slow
@needs_elegant
@pytest.mark.parametrize("element", ELEGANT)
@pytest.mark.parametrize("reflect", ["", "-"])
def test_elegant_elements(tmp_path, element, reflect):
    path = elegant_file(tmp_path, element, reflect)
    assert_same_optics(from_at(load_ring(path, energy=1.5e9)), from_elegant(path))


@pytest.mark.slow
@needs_elegant
def test_a_lattice_that_elegant_saved_with_every_default(tmp_path):
    kinds = [kind for kind in TYPES if kind not in (*OBSERVERS, "scraper", "sreffects", "recirc")]
    elements = "".join(f"Z{kind}: {kind}\n" for kind in kinds)
    line = ",".join(f"Z{kind}" for kind in kinds)
    path = case(tmp_path, "base.lte", ring=f"{elements}RING: LINE=({line},12*CELL)")
    run_elegant(path, "&save_lattice filename=saved.lte, suppress_defaults=0 &end")
    saved = load_ring(tmp_path / "saved.lte", energy=1.5e9)
    assert_same_optics(from_at(saved), from_at(load_ring(path, energy=1.5e9)))


@pytest.mark.slow
@needs_elegant
@pytest.mark.parametrize("name", sorted(path.name for path in CASES.glob("*.lte")))
def test_elegant_cases(tmp_path, name):
    path = tmp_path / name
    path.write_text((CASES / name).read_text("utf-8-sig"))
    ours, theirs = from_at(load_ring(CASES / name, energy=1.5e9)), from_elegant(path)
    np.testing.assert_allclose(ours.tunes, theirs.tunes, atol=1e-3)
    np.testing.assert_allclose(ours.chromaticities, theirs.chromaticities, atol=0.2)


@pytest.mark.slow
@needs_elegant
@pytest.mark.parametrize(
    "element",
    [
        "RCOL, L=0.1, X_MAX=2e-3, DX=1e-3",
        "ECOL, X_MAX=3e-3, Y_MAX=2e-3, DY=1e-3",
        "MAXAMP, X_MAX=6e-3, Y_MAX=4e-3, ELLIPTICAL=1",
        "MAXAMP, Y_MAX=2e-3",
        'SCRAPER, POSITION=-1e-3, INSERT_FROM="-y"',
        'SCRAPER, POSITION=1e-3, INSERT_FROM="x", DX=5e-4',
        "SCRAPER, POSITION=1e-3, DIRECTION=0",
    ],
)
def test_elegant_loses_the_same_particles(tmp_path, element):
    # From the second turn on, a MAXAMP also limits what comes before it.
    turns, path = 2, elegant_file(tmp_path, element)
    read = run_elegant(
        path,
        f"""&run_control n_passes={turns} &end
        &bunched_beam bunch=start, n_particles_per_bunch=400, emit_x=1e-6, emit_y=1e-6,
            beta_x=3, beta_y=1 &end
        &track &end""",
    )
    start = read("start", "-columns=x,xp,y,yp,particleID").reshape(-1, 5)
    theirs = np.isin(start[:, 4], read("out", "-columns=particleID"))
    particles = np.asfortranarray(np.vstack([start[:, :4].T, np.zeros((2, len(start)))]))
    ring = load_ring(path, energy=1.5e9)
    ours = np.isfinite(ring.track(particles, turns, refpts=at.End)[0][0, :, 0, -1])
    assert 0.05 < theirs.mean() < 0.95
    assert (ours != theirs).mean() < 0.02
