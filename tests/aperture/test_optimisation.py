"""Knobs and refits against AT's optics, and the honesty of what an optimisation reports."""

import pickle
import pickletools
from dataclasses import replace
from unittest.mock import Mock

import at
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lattice_samples import with_harmonic_families
from matplotlib.figure import Figure
from running import planned, rules, snakemake

from quarkring import (
    UserError,
    find_aperture,
    load_ring,
    momentum_aperture,
    optimise_aperture,
    with_errors,
)
from quarkring.aperture.lattice.error_seeds.spec import ErrorSpec
from quarkring.aperture.lattice.rings import optics
from quarkring.aperture.optimisation.families import with_settings
from quarkring.aperture.optimisation.problem import Problem
from quarkring.aperture.optimisation.refit import Refit
from quarkring.aperture.optimisation.search import Point, finalists
from quarkring.aperture.optimisation.spec import KnobSpec, OptimiseSpec
from quarkring.aperture.optimisation.workers import Workers

RING = with_harmonic_families()
DETUNED = with_harmonic_families(30, -30)
KNOBS = {"S3": (0, 1.2), "S4": (0, 1.2)}
QUICK = {"turns": 128, "rays": 11, "processes": 1}


def refit(ring, knobs, **options):
    specs = {name: KnobSpec(**own) for name, own in knobs.items()}
    return Refit(ring, specs, OptimiseSpec(**options))


def linear(ring):
    figures = optics(ring)
    return np.array([figures[f"{name}_{p}"] for name in ("tune", "chromaticity") for p in "xy"])


@pytest.fixture(scope="module")
def found():
    return optimise_aperture(DETUNED, KNOBS, evaluations=33, **QUICK)


def test_the_gain_is_that_of_find_aperture_and_the_optics_are_kept(found):
    before, after = (find_aperture(ring, 128, 11).area for ring in (DETUNED, found.ring))
    assert after > 1.5 * before
    assert list(found.summary.loc[0, ["before", "after"]]) == [before, after]
    np.testing.assert_allclose(linear(found.ring), linear(DETUNED), atol=5e-3)
    assert found.chromatic == ["SF", "SD"]
    assert "“SF” and “SD”" in repr(found)
    assert len(found.history) == 33
    assert set(found.history["turns"]) == {32, 128}
    factor = found.history.loc[found.best, "factor:S3"]
    assert found.ring["S3"][0].PolynomB[2] == pytest.approx(30 * factor)
    assert found.strengths.set_index("element").loc["S3", "after"] == pytest.approx(30 * factor)
    assert DETUNED["S3"][0].PolynomB[2] == 30
    assert not {id(each) for each in found.ring} & {id(each) for each in DETUNED}
    assert len(found.plot(Figure().subplots()).get_legend().get_texts()) == 2


def test_an_interrupted_search_goes_on_with_the_same_result_on_any_cores(
    found, tmp_path, monkeypatch
):
    judge, calls, file = Problem.judge, [], tmp_path / "checkpoint"

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 20:
            raise KeyboardInterrupt
        return judge(*arguments)

    monkeypatch.setattr(Problem, "judge", interrupted)
    with pytest.raises(KeyboardInterrupt):
        optimise_aperture(DETUNED, KNOBS, evaluations=33, checkpoint=file, **QUICK)
    optimise_aperture(DETUNED, KNOBS, evaluations=22, checkpoint=file, **QUICK)
    assert len(calls) == 20 + 3
    monkeypatch.undo()
    options = QUICK | {"processes": 2, "checkpoint": file}
    again = optimise_aperture(DETUNED, dict(reversed(KNOBS.items())), evaluations=33, **options)
    pd.testing.assert_frame_equal(again.history, found.history, check_exact=True)
    other = optimise_aperture(RING, KNOBS, evaluations=2, checkpoint=file, **QUICK)
    assert other.history["area"][0] > found.history["area"][0]


def test_a_checkpoint_does_not_depend_on_the_order_of_a_set_which_differs_between_runs(found):
    codes = {code.name for code, *_ in pickletools.genops(pickle.dumps(found._problem))}
    assert "FROZENSET" not in codes


def test_an_interruption_does_not_wait_for_the_workers(found, monkeypatch):
    monkeypatch.setattr("loky.ProcessPoolExecutor", pool := Mock())
    with pytest.raises(KeyboardInterrupt), Workers(found._problem, 2, None):
        raise KeyboardInterrupt
    pool().shutdown.assert_called_once_with(kill_workers=True)


def test_a_file_that_is_no_checkpoint_is_left_alone(tmp_path):
    (file := tmp_path / "notes.txt").write_text("my notes " * 20)
    with pytest.raises(UserError, match="cannot be used"):
        optimise_aperture(RING, KNOBS, checkpoint=file, **QUICK)
    assert file.read_text() == "my notes " * 20


def test_the_start_is_returned_if_nothing_beats_it_and_unstable_points_stop_nothing():
    knobs = {"QF": (1.5, 2)}
    options = QUICK | {"method": "scan", "tune_families": [], "audit": np.False_}
    found = optimise_aperture(RING, knobs, evaluations=np.int64(2), **options)
    assert list(found.history["area"] > 0) == [True, False, False]
    assert "no stable closed orbit" in found.history["fault"][1]
    assert not found.improved
    assert "No point beats the start" in found.verdict
    assert "factor:QF = 1, which is outside its bounds" in found.warnings[0]
    assert "2 scored zero" in found.warnings[1]
    assert found.ring["QF"][0].K == RING["QF"][0].K


def test_a_knob_that_hardly_moves_gains_nothing():
    knobs = {"S3": (1 - 1e-4, 1 + 1e-4)}
    found = optimise_aperture(RING, knobs, evaluations=7, turns=200, seed=2, processes=1)
    assert not found.improved


@pytest.mark.slow
def test_with_errors_the_gain_comes_from_seeds_that_chose_nothing(monkeypatch):
    from quarkring.aperture.optimisation import problem

    used = []
    monkeypatch.setattr(problem, "with_errors", lambda *a: used.append(a[2]) or with_errors(*a))
    options = QUICK | {"turns": 40, "errors": {"seeds": 1}, "search_seeds": 1, "method": "scan"}
    found = optimise_aperture(DETUNED, {"S3": (0.1, 2)}, evaluations=2, **options)
    assert found.improved
    assert used == [1000] * 3 + [2000] * len(found.finalists) + [0] * 2
    fresh = find_aperture(with_errors(found.ring), 40, 11).area
    assert found.summary["after"][0] == pytest.approx(fresh, rel=0.02)


def test_a_family_that_is_switched_off_leaves_the_errors_of_the_others_as_they_are(found):
    problem = replace(found._problem, errors=ErrorSpec())
    off, on = (problem.seeded_lattice([s3, 0.1, 1, 1, 1, 1], 0) for s3 in (0, 0.1))
    np.testing.assert_array_equal(off["QD"][-1].T1, on["QD"][-1].T1)


@pytest.mark.slow
def test_two_objectives_are_those_of_the_library_and_give_a_front():
    beam = {"bunch_current": 2e-3, "emittance_y": 1e-11}
    options = QUICK | {"turns": 30, "lifetime": beam | {"positions": 2}, "dp": 0.01}
    found = optimise_aperture(
        DETUNED, KNOBS, evaluations=4, objective=["off_momentum_area", "lifetime"], **options
    )
    with pytest.warns(UserWarning, match="upper bound"):
        lifetime = momentum_aperture(DETUNED, 30, count=2).lifetime(**beam)
    expected = [find_aperture(DETUNED, 30, 11, 0.01).area, lifetime]
    np.testing.assert_allclose(found.summary["before"], expected)
    assert any("upper bound" in sentence for sentence in found.warnings)
    scores = found.finalists[["off_momentum_area", "lifetime"]].to_numpy()
    beaten = [((scores >= own).all(1) & (scores > own).any(1)).any() for own in scores]
    assert list(~found.finalists["on_front"]) == beaten


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 30)), min_size=2, unique=True))
def test_the_finalists_hold_both_ends_of_the_front(scores):
    points = [Point(0, [k], [], list(own), 9, None, "") for k, own in enumerate(scores)]
    chosen = {scores[k] for k in finalists(points, 9)}
    assert len(chosen) == min(8, len(scores) - 1)
    assert {max(scores[1:]), max(scores[1:], key=lambda own: own[::-1])} <= chosen


MOVING = refit(
    RING,
    {"tune_x": {"factor": (0, 1)}, "tune_y": {"factor": (7, 7.5)}, "S3": {"strength": (-9, 9)}},
)


@settings(max_examples=8)
@given(st.floats(23.55, 23.7), st.floats(7.05, 7.25), st.floats(-9, 9))
def test_a_refit_gives_the_tunes_and_chromaticities_that_at_finds(x, y, strength):
    ring = with_settings(RING, MOVING.families, MOVING.settings([x, y, strength]))
    np.testing.assert_allclose(linear(ring)[:2], [x, y], atol=3e-5)
    np.testing.assert_allclose(linear(ring)[2:], linear(RING)[2:], atol=6e-3)
    assert ring["S3"][0].PolynomB[2] == pytest.approx(strength, abs=1e-12)


def test_a_far_working_point_is_reached_though_the_first_step_is_unstable():
    ring = with_settings(RING, MOVING.families, MOVING.settings([23.85, 7.8, 2]))
    np.testing.assert_allclose(linear(ring)[:2], [23.85, 7.8], atol=3e-5)


@pytest.mark.parametrize("tunes", [(23.5, 7.2), (23.3, 7.01), (23.7, 7.3)])
def test_a_working_point_in_a_stop_band_of_any_real_ring_is_refused(tunes):
    assert MOVING.knobs[0].bounds == (23, 24)
    with pytest.raises(UserError, match="resonance"):
        MOVING.settings([*tunes, 2])


def test_magnets_with_names_of_their_own_form_families_by_strength():
    ring = RING.deepcopy()
    for number, magnet in enumerate([*ring["S3"], *ring["S4"]]):
        magnet.FamName, magnet.PolynomB[2] = f"H{number}", magnet.PolynomB[2] * (1 + 1e-4 * number)
    bounds = {"factor": (0.5, 1.5)}
    assert [len(knob.family.names) for knob in refit(ring, {"h*": bounds}).knobs] == [16, 16]
    assert len(refit(ring, {"H*": bounds | {"together": True}}).knobs) == 1
    named = refit(RING, {"S*": bounds}, chromatic=["SF", "SD"])
    assert sorted(knob.column for knob in named.knobs) == ["factor:S3", "factor:S4"]


def test_a_field_that_a_magnet_lacks_can_be_given_to_it():
    own = refit(RING, {"SF": {"strength": (-1e3, 1e3), "field": "octupole"}})
    magnet = with_settings(RING, own.families, own.settings([500.0]))["SF"][0]
    assert (magnet.MaxOrder, list(magnet.PolynomB[2:])) == (3, [RING["SF"][0].H, 500])


@pytest.mark.parametrize("pattern", ["S3", "S[34]"])
def test_a_multipole_at_zero_is_not_left_out_in_silence(pattern):
    with pytest.raises(UserError, match=r"matches S3, .* field: octupole"):
        refit(with_harmonic_families(s3=0), {pattern: {"strength": (-9, 9)}})


def test_a_cell_in_6d_comes_back_as_a_cell_in_6d():
    cell = at.load_lattice(at.__path__[0] + "/../machine_data/hmba.mat").enable_6d(copy=True)
    found = optimise_aperture(cell, {"OF1*": (0, 2)}, None, 2, 4, six_d=False, rays=3, processes=1)
    other = found.lattice(1)
    assert (len(other), other.periodicity, other.is_6d) == (len(cell), 32, True)
    assert other["OF1B"][0].PolynomB[3] == pytest.approx(
        found.history["factor:OF1*"][1] * cell["OF1B"][0].PolynomB[3]
    )


@pytest.mark.parametrize(
    ("knobs", "options", "message"),
    [
        ({"SX*": (0, 1)}, {}, "matches no suitable element.* families are .*SF"),
        ({}, {}, "is empty"),
        (["S3"], {}, "with its bounds"),
        ({"S3": 0.5}, {}, "lower and the upper"),
        ({"S3": (1, 1)}, {}, "bounds are equal"),
        ({"S3": (0, 1), "S[34]": (0, 1)}, {}, "both 'S3' and"),
        ({"S*": (0, 1)}, {}, "No two sextupole families"),
        ({"SF": (0, 1)}, {"chromatic": ["SF", "SD"]}, "cannot be both"),
        (KNOBS, {"chromatic": "SF"}, "name two"),
        ({"tune_x": (7.1, 7.3)}, {}, "the ring's is 23.38"),
        ({"tune_x": (0.1, 0.3)}, {"tune_families": []}, "A tune is a knob"),
        (KNOBS | {"tune_x": (0.1, 0.3)}, {"method": "scan"}, "one or two knobs"),
        (KNOBS, {"checkpoint": True}, "cannot be used"),
        (KNOBS, {"objective": "size"}, "objective"),
        (KNOBS, {"evaluations": 10**9}, "evaluations"),
        (KNOBS, {"observe": "nowhere"}, "no element has that name"),
        (
            KNOBS,
            {"errors": {"correctors": "none"}, "search_seeds": 1},
            "matches no suitable element",
        ),
    ],
)
def test_a_request_that_cannot_work_is_refused_by_name(knobs, options, message):
    with pytest.raises(UserError, match=message):
        optimise_aperture(RING, knobs, **QUICK, **options)


@pytest.mark.slow
def test_the_workflow_scans_the_working_point(tmp_path):
    knobs = {"tune_x": [0.25, 0.45], "tune_y": [7.1, 7.3]}
    own = {"errors": False, "knobs": knobs, "optimise": {"method": "scan", "evaluations": 9}}
    snakemake(tmp_path, "optimise", "--cores", "1", changes={"aperture": own})
    folder = tmp_path / "results/optimise"
    returned = pd.read_csv(folder / "finalists.csv").query("returned").iloc[0]
    for name in ("ring.json", "ring.mat"):
        tunes = linear(load_ring(folder / name))[:2]
        np.testing.assert_allclose(tunes, returned[["tune_x", "tune_y"]].astype(float), atol=1e-4)
    assert "resonances up to fifth order" in (folder / "report.html").read_text()
    assert not list(tmp_path.glob("results/cache/*/*/.checkpoint*"))
    own["required"] = {"x_min": -0.008}
    assert "optimisation" not in rules(planned(tmp_path, "optimise", changes={"aperture": own}))
