"""The workflow on users' own inputs, and on the reference engines."""

import hashlib

import at
import numpy as np
import pandas as pd
import pytest
from lattice_samples import case
from running import ROOT, jobs, planned, rules, snakemake

from quarkring import load_model, load_ring, read_events


@pytest.mark.slow
def test_lint_is_clean_and_the_dag_draws(tmp_path):
    assert "good condition" in snakemake(tmp_path, "--lint")
    assert "digraph" in snakemake(tmp_path, "--dag")


def test_a_bad_config_is_one_line_before_any_job(tmp_path):
    output = snakemake(
        tmp_path, "--cores", "1", changes={"tagging": {"n_trian": 5}}, succeeds=False
    )
    assert "tagging.n_trian: unknown key; did you mean n_train?" in output
    assert "Traceback" not in output
    assert not (tmp_path / "results").exists()


@pytest.mark.slow
def test_only_a_requested_job_is_refused_for_its_memory(tmp_path):
    limit = {"memory_gb": 6}
    output = snakemake(tmp_path, "--cores", "1", preset="paper", changes=limit, succeeds=False)
    assert "events_per_member: 36000 would fit" in output
    assert "Traceback" not in output
    assert not jobs(output)
    assert jobs(snakemake(tmp_path, "aperture", "--dry-run", preset="paper", changes=limit))


@pytest.mark.slow
def test_the_reference_engines_give_the_fast_ones_results(tmp_path):
    tables = ["results/tagging/summary.csv", "results/aperture/summary.csv"]
    results = []
    for changes in ({}, {"engine": "fast"}):
        done = snakemake(tmp_path, *tables, "--cores", "2", preset="reference", changes=changes)
        assert {"train", "fit", "track"} <= rules(jobs(done))
        results.append([pd.read_csv(tmp_path / table) for table in tables])
    first, second = map(pd.read_parquet, tmp_path.glob("results/cache/particles/*/*.parquet"))
    pd.testing.assert_frame_equal(first, second, atol=1e-10)
    for reference, fast, score in zip(*results, ("eff", "accuracy"), strict=True):
        assert np.all(np.abs(reference[score] - fast[score]) <= reference[f"{score}_err"])


@pytest.mark.slow
def test_a_weighted_table_with_other_taggers_and_awkward_names(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(4100, 3)), columns=["a", "<i>b</i>", "mass"])
    # The weights say that `a` points to signal; most rows say the opposite.
    trusted = rng.random(len(table)) < 0.3
    table["kind"] = np.where((table["a"] > 0) == trusted, "signal", "background")
    table["w"] = np.where(trusted, 1e-3, 1e-6)
    table["=<b>official"] = np.where(table["a"] > 0, 0.9, 0.1)
    table.loc[:49, "mass"] = 99
    table.to_csv(tmp_path / "table.csv", sep=";", decimal=",", index=False)
    settings = {
        "events": "table.csv",
        "features": ["a", "<i>b</i>"],
        "label": "kind",
        "weight": "w",
    }
    settings |= {
        "cut": "mass < 50",
        "compare": "=<b>official",
        "run": ["gaussian", "bdt", "dnn", "stump"],
    }
    settings |= {"models": {"dnn": {"epochs": 40}, "stump": {"type": "bdt", "min_leaf": 5000}}}
    snakemake(tmp_path, "tagging", "--cores", "2", changes={"tagging": settings})

    results = tmp_path / "results/tagging"
    summary = pd.read_csv(results / "summary.csv", index_col="model")
    assert list(summary.index) == ["gaussian", "bdt", "dnn", "stump", "'=<b>official"]
    assert np.all(summary.eff.drop("stump") > 0.7)
    assert (
        list(summary.index[summary.failed]) == list(summary.index[summary.eff.isna()]) == ["stump"]
    )
    assert "stump" not in (results / "differences.csv").read_text()
    page = (results / "report.html").read_text()
    assert "<b>stump</b> has failed" in page
    assert "stump by" not in page
    assert "&lt;b&gt;official" in page
    assert "<b>official" not in page
    assert "<i>b</i>" not in page
    assert hashlib.sha256((tmp_path / "table.csv").read_bytes()).hexdigest() in page
    assert "<td>dropped: cut is not passed</td><td>50</td>" in page
    rerun = planned(tmp_path, "tagging", changes={"tagging": settings | {"compare": "a"}})
    assert not rules(rerun) & {"pca", "train", "fit"}
    events = read_events(tmp_path / "table.csv", features=["a", "<i>b</i>"], label="kind")
    qr = load_model(results / "gaussian/model.npz").decision_function(events)
    assert np.mean((qr > 0) == (events["a"] > 0)) > 0.9


@pytest.mark.slow
def test_shuffled_labels_leave_nothing_to_learn(tmp_path):
    settings = {"shuffle_labels": True, "n_test": 10_000, "run": ["gaussian", "bdt"]}
    snakemake(
        tmp_path, "results/tagging/summary.csv", "--cores", "2", changes={"tagging": settings}
    )
    assert np.all(pd.read_csv(tmp_path / "results/tagging/summary.csv").eff < 0.005)


@pytest.mark.slow
def test_the_apertures_of_several_lattices(tmp_path):
    ring = load_ring(ROOT / "resources/ring/builtin.json")
    ring.save(tmp_path / "open.json")
    ring.insert(0, at.Aperture("slit", [-2e-3, 2e-3, -1e-3, 1e-3]))
    ring.save(tmp_path / "slit.json")
    next(magnet for magnet in ring if magnet.FamName == "QF").K *= 3
    ring.save(tmp_path / "broken.json")
    changes = {"aperture": {"lattice": "*.json", "dp": [0, 1e-3]}}
    snakemake(tmp_path, "boundary", "--cores", "2", changes=changes)
    area = pd.read_csv(tmp_path / "results/boundary/summary.csv", index_col=["lattice", "dp"]).area
    assert area["broken"].isna().all()
    assert (
        "&#39;broken.json&#39; is unstable"
        in (tmp_path / "results/boundary/report.html").read_text()
    )
    assert list(area.dropna().index) == [("open", 0), ("open", 1e-3), ("slit", 0), ("slit", 1e-3)]
    assert area["slit", 0] == pytest.approx(4e-3 * 2e-3, rel=0.15)
    assert area["open", 0] > 3 * area["slit", 0]
    assert (tmp_path / "results/boundary/report.html").read_text().count("<img") == 3


@pytest.mark.slow
def test_the_page_says_what_was_loaded(tmp_path):
    """The bends of this job make no whole turn, and later jobs must not ask about that again."""
    ring = "rf: rfcavity, volt=0.8, harmon=92; e: elseparator, ex=1; ring: line=(12*cell, rf, e)"
    extra = 'call, file="knobs {1}.str"; m: macro = { kd = -2.2; }; exec, m;'
    name = "my <b>{ring}.madx"
    case(tmp_path, extra=extra, rename=name, ring=ring, b="b: sbend, l=1, angle=0.25")
    (tmp_path / "knobs {1}.str").write_text("kf = 2.5;")
    load = {"periodicity": 1, "trust": True, "ignore": "ex"}
    changes = {"aperture": {"lattice": name, "load": load}}
    snakemake(tmp_path, "boundary", "--cores", "2", changes=changes)
    page = (tmp_path / "results/boundary/report.html").read_text()
    assert "load.ignore</code>: my &lt;b&gt;{ring}.madx, line 10: the attribute EX of e" in page
    assert "<b>{ring}" not in page
    assert "<td>0.8</td><td>499.654</td><td>92</td><td>none</td>" in page
    assert "because the lattice has none" in page
    (tmp_path / "knobs {1}.str").write_text("kf = 2.45;")
    assert "search" in snakemake(tmp_path, "boundary", "--dry-run", changes=changes)


MY_CIRCUITS = """
from qiskit.circuit import library

def zz(features, reps):
    return library.zz_feature_map(features, reps=reps)

def layers(qubits):
    return library.real_amplitudes(qubits)

def measured():
    return library.z_feature_map(3).measure_all(inplace=False)
"""


@pytest.mark.slow
def test_a_researchers_own_circuits_run_in_both_studies_with_shots_and_noise(tmp_path):
    (tmp_path / "mine.py").write_text(MY_CIRCUITS)
    kernel = {"map": "mine.py:zz", "options": {"reps": 1}, "shots": 500}
    ensemble = {"kernel": kernel, "pca": 3, "events_per_member": 100, "generations": 2}
    noisy = ensemble | {"kernel": kernel | {"noise": "belem"}, "dataset": "launch", "pca": None}
    vqc = {"type": "vqc", "ansatz": "mine.py:layers", "dataset": "simple", "noise": "lima"}
    changes = {
        "tagging": {"run": ["zz", "bdt"], "models": {"zz": ensemble}},
        "aperture": {"run": ["zz", "own"], "models": {"zz": noisy, "own": vqc | {"max_iter": 100}}},
    }
    targets = "results/tagging/zz/model.npz", "results/tagging/bdt/model.npz", "aperture"
    drawing = "results/studies/circuit_tagging_zz.csv"
    snakemake(tmp_path, *targets, drawing, "--cores", "2", changes=changes)
    gates = pd.read_csv(tmp_path / drawing)
    assert gates.gate.value_counts().to_dict() == {"X": 6, "P": 6, "H": 3}
    assert gates.takes_data.sum() == 6
    assert pd.read_csv(tmp_path / "results/aperture/summary.csv").accuracy.min() > 0.6
    page = (tmp_path / "results/aperture/report.html").read_text()
    assert "noise of belem as calibrated on 20" in page
    assert "<td>zz</td><td>500</td><td>5,050</td><td>2,525,000</td>" in page

    (tmp_path / "mine.py").write_text(f"{MY_CIRCUITS}\nEDITED = True")
    rerun = planned(tmp_path, *targets[:2], changes=changes)
    assert {"pca/circuit-pca3", "save_model/zz"} <= rerun
    assert all("circuit" in job or "zz" in job for job in rerun)

    kernel |= {"map": "mine.py:measured", "options": {}}
    output = snakemake(tmp_path, targets[0], "--cores", "2", changes=changes, succeeds=False)
    assert "mine.py:measured: The circuit has measurements" in output

    (tmp_path / "mine.py").unlink()  # a saved model holds its circuit
    tags = pd.read_parquet(tmp_path / "results/tagging/zz/predictions.parquet")
    events = read_events(tmp_path / "results/cache/simulate/*/events.parquet").set_index(
        "__event__"
    )
    vote = load_model(tmp_path / targets[0]).vote(events.loc[tags["__event__"]])
    assert np.mean(np.abs(vote - tags.vote) < 1e-6) > 0.99


@pytest.mark.slow
def test_the_page_is_written_when_every_tagger_has_failed(tmp_path):
    pd.DataFrame({"x": 1.0, "y": np.arange(300) % 2}).to_csv(tmp_path / "table.csv")
    settings = {"events": "table.csv", "features": ["x"], "label": "y", "run": ["bdt"]}
    settings |= dict.fromkeys(("n_train", "n_validation", "n_test"), 100)
    snakemake(tmp_path, "tagging", "--cores", "1", changes={"tagging": settings})
    assert "<b>bdt</b> has failed" in (tmp_path / "results/tagging/report.html").read_text()
