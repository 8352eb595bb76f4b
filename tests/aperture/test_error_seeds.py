"""Error seeds, judged by AT's own optics and response matrices."""

from importlib.resources import files

import at
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quarkring import UserError, load_ring, with_errors
from quarkring.aperture.lattice.equilibrium import emittances
from quarkring.aperture.lattice.error_seeds.response import (
    NORMAL,
    SKEW,
    deviations,
    gradient_response,
)
from quarkring.aperture.lattice.error_seeds.seed import error_seed
from quarkring.aperture.lattice.magnets import find_magnets, make_room
from quarkring.aperture.lattice.modes import Modes, find_modes

UNCORRECTED = {"correct": [], "scale": 0.01}
NO_GIRDERS = {"girders": {"offset": 0}}


@pytest.fixture(scope="module")
def ring():
    return load_ring("builtin")


def optics(ring):
    return ring.get_optics(at.All, get_chrom=True)[1:]


def assert_corrected(seed, ideal):
    (whole, along), (wanted, design) = optics(seed), optics(ideal)
    assert 1e-5 < along.closed_orbit[:, [0, 2]].std(axis=0).max() < 150e-6
    assert np.sqrt(np.mean((along.beta / design.beta - 1) ** 2, axis=0)).max() < 0.02
    assert (along.mu[-1] - design.mu[-1]) / (2 * np.pi) == pytest.approx([0, 0], abs=0.002)
    assert whole.chromaticity == pytest.approx(wanted.chromaticity, abs=0.05)
    assert (along.dispersion - design.dispersion)[:, [0, 2]].std(axis=0).max() < 1e-3
    return along, design


@settings(max_examples=4)
@given(seed=st.integers(0, 2**32))
def test_a_design_file_with_no_instruments_is_corrected_and_keeps_its_elements(ring, seed):
    made = with_errors(ring, seed=seed)
    assert_corrected(made, ring)
    assert [(each.FamName, each.Length) for each in made] == [(e.FamName, e.Length) for e in ring]
    assert "since the lattice has none" in made.correction
    assert all(made[index].KickAngle.any() for index in made.correctors)
    assert not any(hasattr(each, "T1") for each in ring)


@pytest.mark.slow
def test_a_real_cell_in_6d_stays_on_energy_and_reports_what_at_finds():
    cell = at.load_lattice(files("machine_data") / "hmba.mat").enable_6d(copy=True)
    made = error_seed(cell, None, 1)
    along, design = assert_corrected(made.ring, load_ring(files("machine_data") / "hmba.mat"))
    long = np.flatnonzero([each.Length for each in made.ring])
    beat = np.sqrt(np.mean((along.beta / design.beta - 1)[long] ** 2, axis=0))
    assert made.residuals["beta_beat_y"] == pytest.approx(beat[1], rel=0.05)
    assert made.residuals["orbit_x"] == pytest.approx(along.closed_orbit[long, 0].std(), rel=0.05)
    assert "320 monitors are the lattice's own" in made.instruments.description
    assert abs(made.ring.enable_6d(copy=True).find_orbit(at.All)[1][:, 4].mean()) < 3e-5


def test_a_6d_lattice_gives_a_6d_seed(ring):
    made = with_errors(ring.enable_6d(copy=True))
    assert made.is_6d
    assert made.get_tune()[:2] == pytest.approx(ring.get_tune(), abs=0.002)
    assert emittances(made)["emittance_y"] == pytest.approx(
        made.envelope_parameters().emittances[1], rel=0.1
    )


def test_a_seed_repeats_and_survives_saving(ring, tmp_path):
    first, other = with_errors(ring, seed=3), with_errors(ring, seed=4)
    for name in ("seed.json", "seed.mat"):
        with_errors(ring, seed=3).save(tmp_path / name)
        assert load_ring(tmp_path / name).find_orbit()[0] == pytest.approx(
            first.find_orbit()[0], abs=1e-12
        )
    assert abs(first.find_orbit()[0][0] - other.find_orbit()[0][0]) > 1e-7


@pytest.mark.parametrize("name", ["seed.json", "seed.mat"])
def test_a_magnet_that_at_has_moved_keeps_its_errors_when_saved(ring, tmp_path, name):
    ring = ring.deepcopy()
    index = ring.get_uint32_index("QF")[0]
    at.transform_elem(ring[index], dx=1e-6, tilt_frame=1e-5)
    made = with_errors(ring, UNCORRECTED)
    made.save(tmp_path / name)
    loaded = load_ring(tmp_path / name)
    assert abs(made[index].T1[2] - ring[index].T1[2]) > 1e-10
    for matrix in ("T1", "R1", "R2", "T2"):
        np.testing.assert_array_equal(getattr(loaded[index], matrix), getattr(made[index], matrix))


def test_errors_have_the_tables_sizes_and_cut_and_slices_share_theirs(ring):
    table = {"sextupoles": {"offset": [1e-4, 2e-5], "field": 0.01}, "families": {"sd": {"roll": 0}}}
    drawn, rolls = [], {"SF": [], "SD": []}
    for seed in range(4):
        made = with_errors(ring, UNCORRECTED | NO_GIRDERS | table, seed)
        for magnet in (each for each in find_magnets(ring) if each.order == 2):
            own = [(*made[k].T1[[0, 2]], made[k].H / ring[k].H - 1) for k in magnet.slices]
            assert own[0] == pytest.approx(own[-1], rel=1e-6)
            drawn.append(np.divide(own[0], [1e-6, 2e-7, 1e-4]))
            rolls[ring[magnet.slices[0]].FamName].append(made[magnet.slices[0]].R1[0, 2])
    assert len(drawn) == 4 * 8 * 16
    assert np.std(drawn, axis=0) == pytest.approx([0.955] * 3, rel=0.1)  # of a Gaussian cut at 2.5
    assert 2.3 < np.abs(drawn).max() <= 2.5001
    assert (np.std(rolls["SF"]), np.std(rolls["SD"])) == pytest.approx((1e-6, 0), rel=0.2)


@pytest.mark.parametrize(
    ("end", "shift"), [("GE", 0), ("GS", 0), ("GE", 20)], ids=["plain", "one name", "across s = 0"]
)
def test_marked_girders_move_as_one(ring, end, shift):
    marked = ring.copy()
    marked.insert(30, at.Marker(end))
    marked.insert(10, at.Marker("GS"))
    still = {kind: {"offset": 0, "roll": 0} for kind in ("bends", "quadrupoles", "sextupoles")}
    errors = UNCORRECTED | still | {"girders": {"markers": ["gs", end]}}
    made = with_errors(marked.rotate(shift), errors).rotate(-shift)
    heights = {k: each.T1[2] for k, each in enumerate(made) if isinstance(each, at.Sextupole)}
    assert len({height for k, height in heights.items() if 10 < k < 31}) == 1
    assert len({height for k, height in heights.items() if 31 < k < 60}) > 3


@pytest.mark.parametrize("method", ["BndMPoleSymplectic4Pass", "BndMPoleSymplectic4E2Pass"])
def test_a_multipole_error_is_a_fraction_of_the_main_field_at_the_radius(ring, method):
    ring = ring.deepcopy()
    for bend in ring.select(at.Dipole):
        bend.PassMethod = method
    table = {"radius": 0.01, "systematic": {"a4": 1e-4}}
    made = with_errors(ring, {"scale": 0, "correct": [], "families": {"BE": table, "QF": table}})
    start = np.array([0.01, 0, 0, 0, 0, 0])
    for name, kick in (("BE", ring["BE"][0].BendingAngle), ("QF", 0.01 * ring["QF"][0].K * 0.2)):
        first = made.get_uint32_index(name)[0]
        assert made[first - 1 : first + 2].track(start)[0][3].item() == pytest.approx(
            1e-4 * kick, rel=0.15
        )


def test_errors_add_to_those_that_the_lattice_has_and_keep_its_chamber(ring):
    ring = ring.deepcopy()
    ring[1].update(T1=np.array([1e-5, 0, 0, 0, 0, 0]), T2=np.array([-1e-5, 0, 0, 0, 0, 0]))
    ring[1].EApertures = [0.01, 0.005]
    ring[3].PassMethod = "QuadLinearPass"
    ring.append(at.Aperture("slit", [-0.02, 0.02, -0.01, 0.01]))
    made = with_errors(ring, {"scale": 1e-3})
    assert made[1].T1[0] == pytest.approx(1e-5, abs=3e-7)
    assert list(made[1].EApertures) == [0.01, 0.005]
    assert made[-1].PassMethod == "AperturePass"
    assert made.find_orbit()[0] == pytest.approx(ring.find_orbit()[0], abs=2e-6)


@pytest.mark.parametrize(("field", "kick"), [("PolynomB", NORMAL), ("PolynomA", SKEW)])
def test_the_response_to_a_gradient_is_what_at_tracks(ring, field, kick):
    ring, monitors = ring.deepcopy(), np.arange(0, len(ring), 23)
    index = ring.get_uint32_index("SD")[20]
    ideal = find_modes(ring, np.zeros(6), np.arange(len(ring) + 1))
    expected = gradient_response(ideal, monitors, np.array([index]), np.array([0.15]), kick)[:, 0]
    make_room(ring[index], 1)
    getattr(ring[index], field)[1] += 1e-4 / 0.15
    at_monitors = Modes(ideal.eigenvalues, ideal.basis[monitors], ideal.dispersion[monitors])
    found = deviations(at_monitors, find_modes(ring, np.zeros(6), monitors)) / 1e-4
    for rows in (slice(2), slice(2, None)):
        assert found[rows] == pytest.approx(
            expected[rows], abs=0.02 * np.abs(expected[rows]).max() + 10
        )


def test_a_ring_whose_bends_do_all_the_focusing_has_its_orbit_corrected():
    cell = [at.Dipole("B", 1, np.pi / 4, -0.3), at.Drift("D", 0.5), at.Monitor("M")]
    with pytest.raises(UserError, match="add some Corrector elements"):
        with_errors(at.Lattice(cell, energy=1e8))
    steered = at.Lattice([*cell, at.Corrector("C", 0, [0, 0])], energy=1e8)
    assert error_seed(steered, None, 0).residuals["orbit_y"] < 150e-6


def test_a_matrix_leaves_the_emittance_as_it_was_and_protons_have_none(ring):
    with_matrix = at.Lattice([at.M66("ID"), *ring], energy=ring.energy)
    assert emittances(with_matrix)["emittance_x"] == pytest.approx(233.7e-12, rel=0.01)
    with pytest.warns(at.AtWarning):
        assert np.isnan(emittances(at.Lattice(ring, energy=3e9, particle="proton"))["emittance_x"])


def test_the_optics_step_is_what_removes_the_beat(ring):
    partly = error_seed(ring, {"correct": ["orbit", "tunes"]}, 0).residuals
    assert abs(partly["tune_x_error"]) < 0.002
    assert partly["beta_beat_x"] > 10 * error_seed(ring, None, 0).residuals["beta_beat_x"]


def test_a_seed_that_cannot_be_corrected_is_a_finding_and_in_python_an_error(ring):
    assert "could not be corrected" in error_seed(ring, {"scale": 100}, 0).fault
    with pytest.raises(UserError, match="Seed 0 could not be corrected"):
        with_errors(ring, {"scale": 100})


@pytest.mark.parametrize(
    ("errors", "message"),
    [
        ({"quadrupole": {}}, "did you mean quadrupoles"),
        ({"bends": {"offset": 30}}, r"bends\.offset"),
        ({"families": {"QX*": {}}}, "The families are QF, QD"),
        ({"correctors": "B"}, "matches no suitable element"),
        ({"bends": {"random": {"b3": 1e-4}}}, "reference radius"),
        ({"bends": {"radius": 0.01, "random": {"c3": 1e-4}}}, "b1 to b30"),
    ],
)
def test_a_bad_table_is_refused(ring, errors, message):
    with pytest.raises(UserError, match=message):
        with_errors(ring, errors)


def test_thin_slices_and_a_magnet_across_the_start_are_each_one_magnet():
    half, gap = at.Quadrupole("QF", 0.1, 1.0), at.Drift("D", 0.3)
    thin = [at.ThinMultipole(f"qd..{k}", [0, 0], [0, -0.1]) for k in (1, 2, 1, 2)]
    ring = at.Lattice(
        [half, gap, *(each for lens in thin for each in (lens, gap)), half], energy=1e9
    )
    assert [magnet.slices for magnet in find_magnets(ring)] == [[0, 10], [2, 4], [6, 8]]
