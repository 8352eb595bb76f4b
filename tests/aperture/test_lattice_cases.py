"""Files that AT's own readers get wrong, and real rings, against their programs' values."""

import csv
from functools import cache
from pathlib import Path

import at
import numpy as np
import pytest
from lattice_samples import CASES

from quarkring import load_ring
from quarkring.aperture.lattice.rings import optics

REAL = Path(__file__).parents[3] / "shared" / "lattices"
EXPECTED = list(csv.DictReader((CASES / "expected.csv").read_text().splitlines()))
TOLERANCES = {
    "circumference": 1e-3,
    **dict.fromkeys(("tune_x", "tune_y"), 3e-4),
    **dict.fromkeys(("chromaticity_x", "chromaticity_y"), 0.2),
}
pytestmark = pytest.mark.filterwarnings("error::at.AtWarning")


@cache
def ring_of(name):
    return load_ring(CASES / name, energy=1.5e9 if name.endswith(".lte") else None)


@pytest.mark.parametrize("row", EXPECTED, ids=lambda row: row["file"])
def test_cases_have_their_programs_optics(row):
    ring = ring_of(row["file"]).deepcopy()
    if row["file"] == "efcomp.madx":  # TWISS ignores a sextupole error in a quadrupole
        for quadrupole in ring.select("qf"):
            assert quadrupole.PolynomB[2] == pytest.approx(2.0 / 2 / 0.3)
            quadrupole.PolynomB[2] = 0
    figures = optics(ring)
    assert figures["energy"] == pytest.approx(1.5e9)
    for key, tolerance in TOLERANCES.items():
        if row[key]:
            assert figures[key] == pytest.approx(float(row[key]), abs=tolerance), key


def after_a_turn(name, x, y):
    return ring_of(name).track(np.array([x, 0, y, 0, 0, 0]), refpts=at.End)[0].ravel()


def test_a_reverse_rbend_tracks_as_the_same_sbend():
    np.testing.assert_allclose(
        *(after_a_turn(f"reverse_{kind}.madx", 4e-3, 2e-3) for kind in ("rbend", "sbend")),
        atol=1e-12,
    )


def test_thin_sextupoles_kick_as_thick_ones():
    thin, thick = (optics(ring_of(name)) for name in ("thin_sextupole.lat", "base.lat"))
    assert thin["chromaticity_x"] == pytest.approx(thick["chromaticity_x"], abs=0.02)


def test_a_chamber_stops_particles():
    assert np.isfinite(after_a_turn("base.madx", 5.1e-3, 0)).all()
    assert np.isnan(after_a_turn("chamber.madx", 5.1e-3, 0)[0])
    assert np.isfinite(after_a_turn("chamber.madx", 1e-3, 0)).all()
    (collimator,) = ring_of("rcollimator_sequence.madx").select("rc")
    assert collimator.RApertures.tolist() == [-0.02, 0.02, -0.01, 0.01]


def test_xsuites_limits_and_cavities():
    box, ellipse, both, main, _, third = ring_of("xsuite_limits_rf.json").select("x?")
    assert box.RApertures.tolist() == [-0.01, 0.02, -1, 1]
    assert ellipse.EApertures == pytest.approx([0.01, 0.02])
    assert (both.RApertures[1], both.EApertures[0]) == pytest.approx((0.01, 0.012))
    assert (main.Voltage, main.TimeLag, third.HarmNumber) == (1e6, 0, 276)


@pytest.mark.parametrize(
    "name",
    ["xsuite_magnets.json", "xsuite_frames.json", "thin_bends.madx", "xsuite_misaligned.json"],
)
@pytest.mark.parametrize("suffix", [".json", ".mat", ".m", ".repr"])
def test_a_loaded_ring_can_be_saved(tmp_path, name, suffix):
    ring_of(name).save(tmp_path / f"saved{suffix}")
    again = load_ring(tmp_path / f"saved{suffix}")
    start = np.array([2e-3, 0, 1e-3, 0, 1e-3, 0])
    np.testing.assert_allclose(again.track(start)[0], ring_of(name).track(start)[0], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "gev", "metres", "tunes", "chromaticities"),
    [
        ("diamond.mat", 3.0, 561.571, (28.189, 13.277), None),
        ("bessy2.mat", 1.7185, 240.008, (17.848, 6.727), None),
        ("soleil2.m", 2.75, 353.984, (54.201, 18.300), None),
        ("diamond2_sixth.lat", 3.5, 560.571, (62.685, 21.152), None),
        ("nsls2_bare.lte", 3.0, 791.958, (33.221, 16.260), (2.00, 1.79)),
        ("clsmod.lte", 3.0, 791.529, (78.765, 13.112), (2.00, 2.00)),
        ("bessy3.seq", 2.5, 362.88, (43.720, 12.790), None),
        *(
            pytest.param(*row, marks=pytest.mark.slow)
            for row in [
                ("sls.madx", 2.7, 288.000, (39.370, 15.220), (1, 1)),
                ("clic_dr.madx", 2.86, 427.5, (48.349, 10.394), (0, 0)),
            ]
        ),
    ],
)
@pytest.mark.slow
def test_real_rings(name, gev, metres, tunes, chromaticities):
    if not REAL.is_dir():
        pytest.skip(f"the real lattices are not in {REAL}")
    lacks_energy = name.endswith(".lte") or name == "sls.madx"
    ring = load_ring(REAL / name, energy=gev * 1e9 if lacks_energy else None)
    figures = optics(ring)
    assert not ring.is_6d
    assert not any(element.PassMethod.startswith("Exact") for element in ring)
    assert figures["energy"] == pytest.approx(gev * 1e9)
    assert figures["circumference"] == pytest.approx(metres, abs=1e-3)
    assert (figures["tune_x"], figures["tune_y"]) == pytest.approx(tunes, abs=1e-3)
    if chromaticities:
        found = figures["chromaticity_x"], figures["chromaticity_y"]
        assert found == pytest.approx(chromaticities, abs=0.2)
