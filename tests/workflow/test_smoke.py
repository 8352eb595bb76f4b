"""The smoke preset from end to end, and what a change to it reruns."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from running import copy_checkout, jobs, planned, rules, snakemake

from quarkring import load_model, read_events, tagging_efficiency
from quarkring.learn.saved_model import FORMAT_VERSION

PAGES = {
    "tagging_figures",
    "tagging_section",
    "scan",
    "claims",
    "studies_section",
    "page",
    "report",
}
TAGGERS = ["gaussian", "gaussian_deep", "qubit", "gaussian_tracks", "tracks", "bdt", "dnn"]


def changed(model, **keys):
    return {"tagging": {"models": {model: keys}}}


def test_the_results_have_their_documented_columns(smoke):
    for file, columns in {
        "tagging/summary.csv": "model n_train n_test eff eff_err",
        "tagging/bdt/predictions.parquet": "flavour qr vote weight __event__",
        "tagging/qubit/curve.csv": "members generations eff eff_err",
        "studies/learning_curve.csv": "model n_train eff training_seconds seconds_per_event",
        "aperture/particles.parquet": "x y stable turns_survived",
        "aperture/summary.csv": "model dataset n_train accuracy accuracy_err",
        "boundary/points.csv": "lattice dp angle x y radius_err",
        "boundary/summary.csv": "lattice dp area particle_turns seconds",
    }.items():
        table = (pd.read_csv if file.endswith("csv") else pd.read_parquet)(smoke / "results" / file)
        assert len(table)
        assert table[columns.split()].notna().all().all()


def test_the_summary_is_that_of_the_predictions(smoke):
    summary = pd.read_csv(smoke / "results/tagging/summary.csv", index_col="model")
    assert list(summary.index) == TAGGERS
    assert summary.loc["gaussian_deep", ["n_train", "n_test"]].tolist() == [200, 500]
    for model, row in summary.iterrows():
        tags = pd.read_parquet(smoke / f"results/tagging/{model}/predictions.parquet")
        assert tagging_efficiency(tags.flavour, tags.qr).value == pytest.approx(row.eff)
        assert tags.sort_values("vote").qr.is_monotonic_increasing
    assert summary.eff["bdt"] > 0.1


def test_the_learning_curve_passes_through_the_taggers(smoke):
    keys = ["model", "n_train"]
    curve, summary = (
        pd.read_csv(smoke / "results" / table, index_col=keys).eff
        for table in ("studies/learning_curve.csv", "tagging/summary.csv")
    )
    assert list(curve.index) == [("gaussian", 800), ("gaussian", 2000), ("bdt", 800), ("bdt", 2000)]
    assert [curve.iloc[0], curve.iloc[3]] == [summary["gaussian", 800], summary["bdt", 2000]]


def test_a_curve_ends_at_the_efficiency_of_the_raw_vote(smoke):
    curve = pd.read_csv(smoke / "results/tagging/gaussian/curve.csv")
    tags = pd.read_parquet(smoke / "results/tagging/gaussian/predictions.parquet")
    assert curve.iloc[[0, -1], :2].to_numpy().tolist() == [[1, 1], [4, 3]]
    assert curve.eff.iloc[-1] == pytest.approx(tagging_efficiency(tags.flavour, tags.vote).value)


def test_every_quantum_model_is_audited_in_the_report(smoke):
    audits = [
        json.loads(path.read_text()) for path in smoke.glob("results/cache/audit/*/audit.json")
    ]
    assert len(audits) == 10
    assert all(0 < audit["difference"] < 1e-5 for audit in audits)
    page = (smoke / "results/report.html").read_text().partition('id="audits"')[2]
    assert all(f"{audit['difference']:.1e}" in page for audit in audits)


@pytest.mark.parametrize("model", TAGGERS)
def test_a_saved_model_gives_the_workflows_qr(smoke, model):
    folder = smoke / "results/tagging" / model
    tags = pd.read_parquet(folder / "predictions.parquet")
    events = read_events(smoke / "results/cache/simulate/*/events.parquet").set_index("__event__")
    qr = load_model(folder / "model.npz").decision_function(events.loc[tags["__event__"]])
    assert qr == pytest.approx(tags.qr.to_numpy(), abs=1e-5)
    assert np.load(folder / "model.npz", allow_pickle=False)["format_version"] == FORMAT_VERSION


def test_a_second_run_does_nothing(again):
    assert "Nothing to be done" in snakemake(again, "--cores", "2")


def test_deleting_the_cache_reruns_nothing(again):
    shutil.rmtree(again / "results/cache")
    assert "Nothing to be done" in snakemake(again, "--dry-run")


def test_bins_rerun_only_evaluation_and_reports(again):
    rerun = planned(again, changes={"tagging": {"bins": "belle2"}})
    assert (
        rules(rerun)
        == {"tagging_curve", "tagging_efficiency", "importance", "tagging_review"} | PAGES
    )


def test_c_reruns_neither_its_kernel_nor_another_model(again):
    shard = "gaussian-1-200-members-0-3"
    own = {
        f"{rule}/gaussian" for rule in ("calibrate", "save_model", "tagging_curve", "tag_control")
    }
    expected = own | {f"train/{shard}", f"predict/{shard}", "tagging_efficiency/taggers"}
    expected |= {"tagging_figures/taggers", "tagging_section/tagging", "page/tagging"}
    expected |= {f"{rule}/taggers" for rule in ("control_fit", "control_figures", "tagging_review")}
    expected |= {"kernel_reports/ensembles"}
    assert planned(again, "tagging", changes=changed("gaussian", C=3)) == expected


@pytest.mark.slow
def test_going_back_to_an_earlier_setting_restores_its_results_from_the_cache(smoke, again):
    target = "results/tagging/gaussian/predictions.parquet"
    snakemake(again, target, "--cores", "2", changes=changed("gaussian", C=30))
    assert (again / target).read_bytes() != (smoke / target).read_bytes()
    assert jobs(snakemake(again, target, "--cores", "2")) == set()
    assert (again / target).read_bytes() == (smoke / target).read_bytes()


def test_a_name_changes_no_work(again):
    spec = {"type": "mlp", "hidden": [16], "epochs": 5}
    defaults = json.loads(np.load(again / "results/tagging/dnn/model.npz")["settings"].item())
    spec |= {key: value for key, value in defaults.items() if key != "seed"}
    rerun = planned(again, changes={"tagging": {"run": ["mine"], "models": {"mine": spec}}})
    assert "calibrate/mine" in rerun
    assert "fit" not in rules(rerun)


@pytest.mark.slow
def test_growing_an_ensemble_from_20_to_40_members_trains_only_the_new_ones(again):
    target = "results/tagging/gaussian/predictions.parquet"
    for members, shards in ((20, ["0-9", "10-19"]), (40, ["20-29", "30-39"])):
        changes = changed("gaussian", members=members, events_per_member=50)
        changes["keep_kernels_gb"] = 3e-4  # for 30 members
        done = jobs(snakemake(again, target, "--cores", "2", changes=changes))
        new = {
            f"{stage}/gaussian-1-50-members-{shard}"
            for shard in shards
            for stage in ["train", "predict"] + ["kernel"] * (shard != "30-39")
        }
        assert done == new | {"calibrate/gaussian"}


def test_kept_kernels_change_no_number(again):
    target = "results/tagging/gaussian/predictions.parquet"
    kept = (again / target).read_bytes()
    for stage in ("kernel", "train", "predict"):
        shutil.rmtree(again / "results/cache" / stage)
    done = jobs(
        snakemake(again, target, "--cores", "2", "-R", "train", changes={"keep_kernels_gb": 0})
    )
    assert rules(done) == {"train", "predict", "calibrate"}
    assert (again / target).read_bytes() == kept


def test_a_vote_by_margins_is_saved_and_needs_no_training(again):
    files = [f"results/tagging/gaussian/{name}" for name in ("model.npz", "predictions.parquet")]
    by_sign = pd.read_parquet(again / files[1])
    done = snakemake(again, files[0], "--cores", "2", changes=changed("gaussian", vote="margin"))
    assert rules(jobs(done)) == {"predict", "calibrate", "save_model"}
    tags = pd.read_parquet(again / files[1])
    assert tags.vote.nunique() > 0.99 * len(tags) > by_sign.vote.nunique()
    assert np.corrcoef(tags.vote, by_sign.vote)[0, 1] > 0.9
    events = read_events(again / "results/cache/simulate/*/events.parquet").set_index("__event__")
    vote = load_model(again / files[0]).vote(events.loc[tags["__event__"]])
    assert vote == pytest.approx(tags.vote.to_numpy(), abs=1e-5)


@pytest.mark.slow
def test_editing_a_library_file_reruns_what_uses_it_and_nothing_else(again, tmp_path):
    root = copy_checkout(tmp_path / "moved")
    assert planned(again, root=root) == set()

    def after_editing(name):
        file = root / "scripts/quarkring" / name
        original = file.read_text()
        file.write_text(f"{original}\nEDITED = True\n")
        rerun = planned(again, root=root)
        file.write_text(original)
        return rerun

    assert after_editing("aperture/lattice/optics_plot.py") == {
        "aperture_figures/models",
        "aperture_section/aperture",
        "page/aperture",
        "lifetime_figures/all",
        "lifetime_section/lifetime",
        "page/lifetime",
        "report/all",
    }
    solver = rules(after_editing("learn/ensemble/boosting.py"))
    assert "train" in solver
    assert not solver & {"simulate", "ingest", "track", "pca", "kernel", "fit"}
    costly = {"simulate", "track", "pca", "kernel", "train", "predict", "fit"}
    qubit = [job for job in after_editing("quantum/qubit/kernel.py") if rules([job]) <= costly]
    assert rules(qubit) == {"pca", "kernel", "train", "predict"}
    assert all("qubit" in job for job in qubit)
    trees = [job for job in after_editing("learn/baselines/bdt/model.py") if rules([job]) <= costly]
    assert "fit/bdt-2000" in trees
    assert not [job for job in trees if "vqc" in job or "tracks" in job or "fit" not in job]


def test_forcerun_train_retrains_and_keeps_the_kernels(again):
    rerun = rules(planned(again, "--forcerun", "train"))
    assert {"train", "predict", "report"} <= rerun
    assert not rerun & {"simulate", "track", "pca", "kernel", "fit"}


def test_until_pca_stops_there(tmp_path):
    expected = {"simulate", "ingest", "ring", "launch", "track", "particles", "dataset", "pca"}
    assert rules(planned(tmp_path, "--until", "pca")) == expected


@pytest.mark.slow
def test_one_core_gives_the_numbers_of_two(smoke, tmp_path):
    tables = ["tagging/summary.csv", "aperture/summary.csv", "boundary/points.csv"]
    snakemake(tmp_path, *(f"results/{table}" for table in tables), "--cores", "1")
    tables += [f"tagging/{model}/predictions.parquet" for model in TAGGERS]
    for table in [*tables, "aperture/predictions.parquet"]:
        assert (tmp_path / "results" / table).read_bytes() == (
            smoke / "results" / table
        ).read_bytes()


def test_apply_tags_every_row_of_each_file(again):
    events = pd.read_parquet(next(again.glob("results/cache/simulate/*/events.parquet")))[:40]
    for folder in ("a", "b"):
        (again / folder).mkdir()
    events.to_parquet(again / "a/run 7.parquet")
    events.drop(columns="qrCombined")[::-1].to_csv(again / "b/run 7.csv", index=False)
    files = {"run": ["gaussian"], "apply": ["a/run 7.parquet", "b/*.csv"]}
    assert rules(jobs(snakemake(again, "apply", "--cores", "2", changes={"tagging": files}))) == {
        "tag"
    }
    folder = again / "results/tagging/gaussian"
    first, second = (pd.read_parquet(folder / f"applied/{k}/run 7.parquet") for k in "ab")
    expected = load_model(folder / "model.npz").decision_function(events)
    assert first["__event__"].tolist() == events["__event__"].tolist()
    assert first.qr.tolist() == second.qr[::-1].tolist() == expected.tolist()

    stored = {"apply": "b/*.csv", "apply_with": "results/tagging/bdt/model.npz", "n_train": 3000}
    assert jobs(snakemake(again, "apply", "--cores", "2", changes={"tagging": stored})) == {
        "tag/bdt-run_7"
    }

    events.iloc[:, 5:].to_parquet(again / "a/run 7.parquet")
    output = snakemake(again, "apply", "--cores", "2", changes={"tagging": files}, succeeds=False)
    assert "Error in tag: a/run 7.parquet" in output
    assert "Traceback" not in output
