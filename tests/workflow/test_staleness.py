"""Whatever has happened before, a run that succeeds leaves the results of a fresh one."""

import os
import random
import shutil

import numpy as np
import pandas as pd
import pytest
from running import copy_checkout, jobs, published, rules, snakemake

BOOSTING = "scripts/quarkring/learn/ensemble/boosting.py"
EFFICIENCY = "scripts/quarkring/tagging/efficiency.py"
# Each edit changes the numbers, and is undone by making it again.
EDITS = {
    BOOSTING: ("solver.solve(C * weight)", "solver.solve(0.1 * C * weight)"),
    EFFICIENCY: ("(0, 0.1, 0.25, 0.5, 0.625", "(0, 0.2, 0.25, 0.4, 0.625"),
}


class Analysis:
    """A small tagging analysis, with its own copy of the code and its own files."""

    def __init__(self, folder):
        self.folder, self.root = folder / "work", copy_checkout(folder / "checkout")
        self.folder.mkdir()
        self.spec = {
            "members": 2,
            "events_per_member": 60,
            "generations": 2,
            "kernel": {"scale": 5},
        }
        self.tagging = {"events": "events.csv", "features": ["a", "b"], "label": "y"}
        self.tagging |= {"n_train": 200, "n_validation": 150, "n_test": 150, "apply": "new.csv"}
        self.tagging |= {"run": ["first", "second"], "bins": "published"}
        self.write("events.csv", 0)
        self.write("new.csv", 1)

    def write(self, name, seed):
        """Other events, in a file of the same size and date."""
        rng, file = np.random.default_rng(seed), self.folder / name
        label = rng.permutation(500) % 2
        table = pd.DataFrame(rng.normal(5, 0.7, (500, 2)) + label[:, None], columns=["a", "b"])
        table.assign(y=label).to_csv(file, index=False, float_format="%.4f")
        os.utime(file, (1e9, 1e9))

    def edit(self, name):
        (one, other), file = EDITS[name], self.root / name
        text = file.read_text()
        assert one in text or other in text
        file.write_text(text.replace(one, other) if one in text else text.replace(other, one))

    def run(self, *targets, folder=None, succeeds=True, **changes):
        models = {"first": self.spec, "second": self.spec | {"vote": "margin"}}
        config = {"tagging": self.tagging | {"models": models} | changes}
        arguments = folder or self.folder, *(targets or ["tagging", "apply"]), "--cores", "2"
        return snakemake(*arguments, changes=config, root=self.root, succeeds=succeeds)

    def fail(self):
        """A run in which `train` fails for a reason that no digest can see."""
        os.environ["FULL_DISK"] = "1"
        try:
            return self.run(succeeds=None)
        finally:
            del os.environ["FULL_DISK"]

    def results(self, folder=None):
        top = (folder or self.folder) / "results/tagging"
        files = [file for file in top.rglob("[!.]*") if file.is_file()]
        # A page holds the times of its jobs, which come after all else.
        return {
            str(file.relative_to(top)): file.read_bytes().partition(b"Time for each rule")[0]
            for file in files
        }

    def assert_as_fresh(self):
        fresh = self.folder.with_name("fresh")
        shutil.rmtree(fresh, ignore_errors=True)
        shutil.copytree(self.folder, fresh, ignore=shutil.ignore_patterns("results", ".*", "logs"))
        self.run(folder=fresh)
        ours, theirs = self.results(), self.results(fresh)
        assert sorted(ours) == sorted(theirs)
        assert [name for name in ours if ours[name] != theirs[name]] == []

    def saved_models(self):
        files = self.folder.glob("results/**/model.npz")
        return {file.read_bytes() for file in files if "cache" not in file.parts}

    def delete(self, *names):
        for name in names:
            shutil.rmtree(self.folder / name, ignore_errors=True)

    def change_at_random(self, rng):
        def delete_some(pattern):
            paths = sorted(self.folder.glob(pattern))
            for path in rng.sample(paths, len(paths) // 3):
                shutil.rmtree(path) if path.is_dir() else path.unlink()

        changes = {
            "C": lambda: self.spec.update(C=rng.choice([0.1, 1, 10])),
            "members": lambda: self.spec.update(members=rng.choice([1, 2, 3])),
            "bins": lambda: self.tagging.update(bins=rng.choice(["published", "equal"])),
            "run": lambda: self.tagging.update(
                run=rng.sample(["first", "second"], rng.choice([1, 2]))
            ),
            "events": lambda: self.write("events.csv", rng.randrange(3)),
            "new events": lambda: self.write("new.csv", rng.randrange(3)),
            "edit": lambda: self.edit(rng.choice(sorted(EDITS))),
            "failure": self.fail,
            "one target": lambda: self.run(rng.choice(["apply", "results/tagging/summary.csv"])),
            "no cache": lambda: self.delete("results/cache"),
            "no metadata": lambda: self.delete(".snakemake"),
            "neither": lambda: self.delete(".snakemake", "results/cache"),
            "some steps": lambda: delete_some("results/cache/*/*"),
            "some files": lambda: delete_some("results/cache/*/*/*"),
            "some tables": lambda: delete_some("results/tagging/*.*"),
        }
        name = rng.choice(sorted(changes))
        print(name)
        changes[name]()


@pytest.fixture
def analysis(tmp_path, monkeypatch):
    monkeypatch.setattr("running.ENVIRONMENT", os.environ)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    made = Analysis(tmp_path)
    script = made.root / "scripts/learn/train.py"
    fault = 'import os\nif "FULL_DISK" in os.environ:\n    raise OSError(28, "No space left")\n'
    script.write_text(script.read_text() + fault)
    made.run()
    return made


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2, 6))
def test_a_random_history_ends_in_the_results_of_a_fresh_run(analysis, seed):
    rng, saved = random.Random(seed), analysis.saved_models()
    for _ in range(4):
        for _ in range(6):
            analysis.change_at_random(rng)
        analysis.run()
        analysis.assert_as_fresh()
        assert saved <= (saved := analysis.saved_models())


@pytest.mark.slow
def test_the_histories_that_snakemake_alone_gets_wrong(analysis):
    table, before = "results/tagging/summary.csv", analysis.results()

    analysis.edit(BOOSTING)
    assert "Error in train: [Errno 28] No space left" in analysis.fail()
    assert analysis.results() == before
    assert "train" in rules(jobs(analysis.run(table, "--dry-run")))
    analysis.edit(BOOSTING)

    file = analysis.root / BOOSTING
    text = file.read_text()
    file.write_text(f"{text}raise RuntimeError")
    for _ in range(2):
        assert "Error in train: RuntimeError" in analysis.run(table, succeeds=False)

    file.write_text(f"# A comment.\n{text.replace('AdaBoost on one', 'Boosting on one')}")
    (analysis.folder / "events.csv").touch()
    (analysis.folder / "results/tagging/first/predictions.parquet").touch()
    (analysis.folder / "results/tagging/_figures/note.txt").write_text("mine")
    assert "Nothing to be done" in analysis.run()

    analysis.delete(".snakemake", "results/cache")
    assert "Nothing to be done" in analysis.run()
    analysis.write("new.csv", 2)
    assert rules(jobs(analysis.run("apply"))) == {"tag"}
    analysis.spec["C"] = 0.1
    analysis.run("results/tagging/first/model.npz")
    after = analysis.results()
    assert after["first/model.npz"] != before["first/model.npz"]
    assert after["first/predictions.parquet"] != before["first/predictions.parquet"]
    assert before["first/model.npz"] in analysis.saved_models()
    assert not {"first/applied/new.parquet", "report.html"} & after.keys()


def test_leaving_the_run_pruning_and_changing_a_file_during_a_run(analysis):
    before, analysis.tagging["run"] = analysis.results(), ["first"]
    analysis.run("tagging")
    assert not (analysis.folder / "results/tagging/second").exists()
    assert "first/applied/new.parquet" in analysis.results()
    moved = {file.read_bytes() for file in analysis.folder.glob("results/superseded/**/*.*")}
    assert {before["second/model.npz"], before["second/applied/new.parquet"]} <= moved

    def predictions():
        return len(list(analysis.folder.glob("results/cache/predict/*")))

    assert "unused MB" in analysis.run("cache")
    assert predictions() == 2
    assert "uses nothing in the cache" in analysis.run("prune", n_test=99, succeeds=False)
    analysis.run("prune")
    assert predictions() == 1
    (analysis.folder / "results/tagging/summary.csv").unlink()
    output = analysis.run()
    assert (jobs(output), published(output)) == (
        set(),
        {"tagging/summary.csv", "tagging/_figures", "tagging/report.html"},
    )

    model = "results/tagging/first/model.npz"
    assert "which this run would replace" in analysis.run(
        model, "apply", n_test=99, apply_with=model, succeeds=False
    )
    (note := analysis.folder / "results/tagging/_figures/note.txt").write_text("mine")
    analysis.run("tagging", run=["second"], apply_with=model)
    assert note.read_text() == "mine"
    assert (analysis.folder / model).read_bytes() == before["first/model.npz"]

    # A file that changes during a run stops it.
    script = analysis.root / "scripts/tagging/tag.py"
    script.write_text(f'{script.read_text()}open("new.csv", "a").write("5,5,1\\n")\n')
    assert "new.csv has changed since this run started" in analysis.run("apply", succeeds=False)
