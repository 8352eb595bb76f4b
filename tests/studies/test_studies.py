"""Scans as they are planned, the errors of their points, and the verdicts drawn from them."""

import re

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from running import ROOT
from scipy import stats

from quarkring import GaussianKernel, QubitKernel, UserError, tagging_efficiency
from quarkring.report.style import DEFAULT_MODELS, colours
from quarkring.studies import claims, wigner
from quarkring.studies.circuits import gate_table
from quarkring.studies.comparisons import FAILS, HOLDS, ONE_SIDED, UNCLEAR, outcome
from quarkring.studies.points import Measurement, Point, estimate, read_points, write_points
from quarkring.tagging.efficiency import paired_difference
from quarkring.workflow.plan.targets import Plan


def studies(text="{}"):
    return Plan(ROOT, yaml.safe_load(text)).studies


def own(text, rest=""):
    return studies(f"{{studies: {{run: mine, scans: {{mine: {text}}}}}, {rest}}}").scans["mine"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{models: gausian, vary: {C: 1}}", "mine.models: there is no model 'gausian' in tagging"),
        ("{models: gaussian, vary: {c: 1}}", "mine, for gaussian: c: unknown key; did you mean C?"),
        ("{models: gaussian, vary: {depth: 2}}", "did you mean kernel.depth?"),
        ("{models: gaussian, vary: {C: [1, x]}}", "mine, for gaussian: C: 'x' is not allowed"),
        ("{models: gaussian, vary: {events: x}}", "mine, for gaussian: events: 'x' is not allowed"),
        ("{models: gaussian, vary: {C: 1, pca: 2}}", "mine.vary: give one key"),
        ("{models: gaussian, vary: {C: []}}", "mine.vary.C: give at least one"),
        ("{models: gaussian}", "mine.vary: is missing"),
        ("{models: [bdt, bdt], vary: {l2: 1}}", "needs a label"),
        (
            "{models: gaussian, vary: {members: 60}}",
            "mine: gaussian asks for 120,000 training rows",
        ),
        ("{models: gaussian, vary: {pca: 200}}", "mine: gaussian.pca: 200 is more than"),
        ("{models: gaussian, vary: {C: 1}, draw: maps}", "need study: aperture"),
        ("{models: gaussian, vary: {C: 1}, repeats: 1e6}", "has over 5,000 runs"),
    ],
)
def test_a_fault_in_a_scan_is_one_line_that_names_it(text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        own(text)


def test_scans_over_members_and_generations_train_one_ensemble():
    for key in ("members", "generations"):
        points = own(f"{{models: gaussian, vary: {{{key}: [1, 12, 5]}}}}").points
        assert len({repr(point["runs"]) for point in points}) == 1
        assert [point["timed"] for point in points] == [False, True, False]


def test_events_grow_an_ensemble_by_members_and_one_svm_by_size():
    lines = "[gaussian, {model: gaussian, label: one, members: 1}]"
    specs = own(f"{{models: {lines}, vary: {{events: [500, 6e3]}}}}").specs
    sizes = [(spec.members, spec.events_per_member) for spec in specs]
    assert sizes == [(1, 500), (3, 2000), (1, 500), (1, 6000)]


def test_members_that_share_a_number_of_events_are_each_trained():
    plan = own("{models: gaussian, vary: {members: [1, 2, 6]}, fixed: {events: 600}}")
    assert [spec.events_per_member for spec in plan.specs] == [600, 300, 100]
    assert len({repr(point["runs"]) for point in plan.points}) == 3


def test_fixed_keys_outlast_a_change_of_kind():
    plan = own(
        "{models: gaussian, vary: {kernel.map: [gaussian, qubit]}, fixed: {kernel.scale: 2}}"
    )
    assert [(spec.kernel.map, spec.kernel.scale) for spec in plan.specs][1] == ("qubit", 2)
    plan = own("{models: bdt, vary: {type: [bdt, mlp]}, fixed: {events: 500}}")
    assert [(spec.events, spec.n_test) for spec in plan.specs] == [(500, 10_000)] * 2
    with pytest.raises(UserError, match="depth: unknown key"):
        own("{models: gaussian, vary: {kernel.map: qubit}, by: {kernel.depth: 2}}")


@pytest.mark.parametrize(
    "scan",
    [
        "depth: {vary: {C: 1}}",
        "penalty: {models: gaussian}",
        "dilution: {models: bdt, vary: {l2: 1}}",
    ],
)
def test_a_clash_with_a_default_studys_name_is_named(scan):
    with pytest.raises(UserError, match=r"A default scan has this name|that name is taken"):
        studies(f"studies: {{scans: {{{scan}}}}}")


def test_a_repeat_of_an_aperture_point_has_its_own_split_and_seed():
    (point,) = own("{study: aperture, models: ann, vary: {l2: 0}, repeats: 3}").points
    assert len({run["dataset"] for run in point["runs"]}) == 3


def test_default_scans_leave_out_what_other_data_cannot_take():
    assert not any(plan.left_out for plan in studies().scans.values())
    small = studies(
        "tagging: {features: [a, b, c], n_train: 40000, run: [gaussian, qubit],"
        " models: {qubit: {type: bdt}}}"
    ).scans
    assert [point["x"] for point in small["components"].points] == [2]
    assert {"model": "qubit", "reason": "other_family"} in small["components"].left_out
    assert max(point["x"] for point in small["learning_curve"].points) == 40_000
    assert {"model": "tracks", "reason": "not_run"} in small["learning_curve"].left_out


def point(line, x, score, by=None, rows="test", noise=1e-5):
    shifts = np.random.default_rng(round(1000 * score)).normal(size=100)
    return Point(line, x, by, rows, np.array([score]), noise * shifts, 10**6)


@pytest.mark.parametrize("preset", ["{}", (ROOT / "resources/presets/paper.yaml").read_text()])
def test_the_planned_points_suffice_for_every_claim(preset):
    planned = {
        name: [
            point(each["line"], each["x"], 0.2, each["by"], rows)
            for each in plan.points
            for rows in ["test", "train"][: 1 + plan.scan.on_training]
        ]
        for name, plan in studies(preset).scans.items()
    }
    planned["binning"] = [point(line, 15, 0.2) for line in ("fixed bins", "equal populations")]
    table = claims.check_claims(planned)
    assert table.claim.nunique() == 13
    assert table.difference.notna().all()


def test_a_claim_compares_the_points_that_it_names():
    def checked(scores, lines="ab", noise=1e-5):
        points = [point(n, x, score, noise=noise) for n in lines for x, score in scores.items()]
        table = claims.check_claims({"ensemble_size": points})
        return table[table.study == "ensemble_size"].iloc[0]

    level, rising = {1: 0.10, 20: 0.15, 50: 0.20, 100: 0.205}, {1: 0.1, 90: 0.15, 200: 0.2}
    assert checked(level)[["check", "verdict"]].tolist() == ["a: 100 members minus 50", "holds"]
    assert checked(level).difference == pytest.approx(0.005)
    assert checked(rising)[["check", "verdict"]].tolist() == ["a: 200 members minus 90", FAILS]
    assert checked(level, noise=1e-3).verdict == UNCLEAR
    assert checked({1: 0.1}).check == "not measured"
    assert checked(level, lines="a").verdict == UNCLEAR
    assert checked({1: 0.1, 50: 0.2}).verdict == UNCLEAR  # too few members to refute it


def test_a_control_does_not_count_in_the_verdict():
    scores = {"one SVM": 0.1, "one SVM, by its margin": 0.2, "boosted ensemble": 0.25}
    table = claims.check_claims({"overfitting": [point(n, 9, s) for n, s in scores.items()]})
    rows = table[table.claim == "Ensembles double ε_eff"]
    assert (rows.outcome.tolist(), set(rows.verdict)) == ([HOLDS, FAILS], {HOLDS})


def test_every_claim_has_its_papers_words():
    stated = yaml.safe_load((ROOT / "resources/report/claims.yaml").read_text())
    assert list(stated) == list(claims.CLAIMS)


@given(st.floats(-1, 1), st.floats(1e-4, 1), st.floats(1, 100))
def test_a_verdict_needs_two_errors_and_more_with_few_runs(value, error, freedom):
    found = outcome(Measurement(value, error, freedom), 0, np.inf)
    chance = stats.t.sf(abs(value) / error, freedom)
    decided = HOLDS if value > 0 else FAILS
    assert found == (decided if chance < 1 - ONE_SIDED else UNCLEAR)


def test_an_estimate_is_the_paired_difference_and_survives_storage(tmp_path):
    rng = np.random.default_rng(1)
    flavour = rng.choice([-1, 1], 5000)
    a = np.tanh(0.5 * flavour + rng.normal(size=5000))
    b = np.tanh(np.arctanh(a) + rng.normal(0, 0.5, 5000))
    results = [tagging_efficiency(flavour, qr) for qr in (a, b)]
    made = [
        Point("a", None, 2.5, "test", np.array([r.value]), r.event_shifts(), 5000) for r in results
    ]
    write_points(tmp_path / "points.npz", made)
    first, second = read_points(tmp_path / "points.npz")
    assert (first.x, first.by) == (None, 2.5)
    found = estimate([(1, first), (-1, second)])
    assert found[:2] == pytest.approx(paired_difference(flavour, a, b), rel=1e-3)


def test_two_equal_models_are_rarely_told_apart_over_three_runs():
    rng, wrong = np.random.default_rng(2), 0
    for _ in range(400):
        points = []
        for _ in range(2):  # each run's own accuracy scatters about 0.9
            right = rng.random((3, 500)) < rng.normal(0.9, 0.02, (3, 1))
            shifts = (right - right.mean(axis=1, keepdims=True)).mean(axis=0) / 500
            points.append(Point("a", 1, None, "test", right.mean(axis=1), shifts, 500))
        found = estimate([(1, points[0]), (-1, points[1])])
        wrong += outcome(found, 0, np.inf) != UNCLEAR
    assert 0 < wrong / 400 < 0.07


def test_wigner_functions_overlap_as_their_states_do():
    table, cell = wigner.wigner_functions(), np.diff(wigner.GRID)[0] ** 2
    vacuum, displaced, squeezed = (
        rows.wigner.to_numpy() for _, rows in table.groupby("state", sort=False)
    )
    assert [cell * each.sum() for each in (vacuum, displaced, squeezed)] == pytest.approx(
        [1] * 3, abs=1e-3
    )
    assert 4 * np.pi * cell * vacuum @ displaced == pytest.approx(
        GaussianKernel(beta=1)([[0]], [[1]]).item()
    )
    assert 4 * np.pi * cell * vacuum @ squeezed == pytest.approx(1 / np.cosh(0.6))


def test_auto_layers_encode_each_feature_and_the_drawing_lists_every_gate():
    circuit = QubitKernel(qubits=3, layers="auto").template(7)
    assert circuit == QubitKernel(qubits=3, layers=3).template(7)
    gates = gate_table(circuit)
    assert gates.parameters[gates.takes_data].tolist() == [f"x[{i % 7}]" for i in range(9)]
    assert gates[["control", "targets"]][9:12].to_numpy().tolist() == [[0, "1"], [1, "2"], [2, "0"]]


def test_a_model_has_one_colour_whatever_stands_beside_it():
    config = Plan(ROOT, {}).config
    assert set(DEFAULT_MODELS) == {*config.tagging.run, *config.aperture.run, "svm"}
    found = colours(["mine", "bdt", "vqc_angle", "yours", "mine"])
    assert len(set(found.values())) == 4
    assert found["bdt"] == colours(["bdt"])["bdt"]
