"""The manual's links lead somewhere, and its examples run."""

import ast
import inspect
import re
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
import uproot
import yaml
from lattice_samples import with_harmonic_families
from running import ROOT, copy_checkout, run, snakemake
from sklearn.datasets import load_breast_cancer

import quarkring
from quarkring.tagging.control.toy import signal_side

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
# These need basf2, or are parts of a workflow or of the library rather than programs.
NO_PROGRAM = ("# in basf2", "from quarkring import SNAKEFILE", "use rule ", "step = ", "# scripts/")
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))
OTHERS = [page for page in PAGES if page not in TUTORIALS]
GIVEN = """
import numpy as np
flavour = validation_flavour = np.resize([1, -1], 1000)
qr = other_qr = validation_vote = test_vote = np.tanh(np.random.default_rng(0).normal(flavour))
weight = validation_weight = np.ones(1000)
"""


def examples(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, _, heading in re.findall(
        r'(?:\]\(|src=")(?!http)([^)#"]*)(#([^)]*))?', page.read_text()
    ):
        target = page.parent / name if name else page
        assert target.exists()
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_index_lists_every_page():
    index = (ROOT / "docs/README.md").read_text()
    pages = [page.relative_to(ROOT / "docs") for page in ROOT.glob("docs/*/*.md")]
    assert [page for page in pages if f"({page})" not in index] == []


def test_the_reference_has_every_public_name_with_its_arguments_and_defaults():
    text = (ROOT / "docs/reference/python.md").read_text().partition("| from `quarkring`")[2]
    firsts = "".join(re.findall(r"(?m)^\| (`.*?`) \|", text))
    written = [ast.parse(code, mode="eval").body for code in re.findall("`(.*?)`", firsts)]
    assert {getattr(each, "func", each).id for each in written} == set(quarkring.__all__)
    for call in filter(lambda each: isinstance(each, ast.Call), written):
        actual = inspect.signature(getattr(quarkring, call.func.id)).parameters
        assert [each.id for each in call.args] == list(actual)[: len(call.args)]
        for keyword in filter(lambda each: each.arg, call.keywords):
            assert actual[keyword.arg].default == ast.literal_eval(keyword.value), call.func.id


@pytest.mark.slow
@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorial_runs_as_it_is_written(page, tmp_path):
    root = copy_checkout(tmp_path)
    (root / "run").write_text(f'#!/bin/sh\nexec "{ROOT}/run" "$@"\n')
    (root / "run").chmod(0o755)
    for language, text in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text()):
        if language == "sh":
            print(run(["sh", "-ec", text], root))
        else:
            (root / text.split()[1]).write_text(text)
    assert list(root.glob("results/*/report.html"))


@pytest.fixture
def users_files(again):
    """A finished run, beside every file that the examples name."""
    events = pd.read_parquet(sorted(again.glob("results/cache/simulate/*/events.parquet")))
    events = events.assign(Mbc=5.28, isSignal=1, FBDT_qrCombined=0.5)
    events = events.assign(sig_Mbc=5.28, sig_deltaE=0.0).reset_index(drop=True)
    events = events.join(signal_side(events["qrCombined"].to_numpy(), np.random.default_rng(0)))
    for folder in ("ntuples", "data", "seeds", "approved/tracks"):
        (again / folder).mkdir(parents=True)
    for name in ("ntuples/1.root", "data/run7.root"):
        with uproot.recreate(again / name) as file:
            file.mktree("events", {key: column.to_numpy() for key, column in events.items()})
    for name in ("train.parquet", "test.parquet"):
        events.to_parquet(again / name)
    for name in ("my_ring.mat", "seeds/1.mat"):
        with_harmonic_families().save(again / name)
    shutil.copy(again / "results/tagging/tracks/model.npz", again / "approved/tracks")
    shutil.copytree(ROOT / "resources", again / "resources")
    (again / "my_maps.py").write_text(examples(ROOT / "docs/how-to/circuits.md", "python")[0])
    (again / "my_states.py").write_text(examples(ROOT / "docs/how-to/circuits.md", "python")[2])
    load_breast_cancer(as_frame=True).frame.to_csv(again / "cancer.csv")
    return again


@pytest.mark.slow
def test_the_python_examples_run(users_files):
    ran = 0
    for page in OTHERS:
        if blocks := [code for code in examples(page, "python") if not code.startswith(NO_PROGRAM)]:
            program = [sys.executable, "-c", "\n".join([GIVEN, *blocks])]
            run(program, users_files, PYTHONPATH=str(ROOT / "scripts"))
            ran += len(blocks)
    assert ran >= 10


@pytest.mark.slow
def test_the_config_examples_run_at_toy_size(users_files):
    blocks = [yaml.safe_load(text) for page in OTHERS for text in examples(page, "yaml")]
    blocks = list({str(block): block for block in blocks}.values())
    computed = 0
    for block in blocks:
        block = {"tagging": block} if "cut" in block else block
        tagging = block.get("tagging", {})
        for size in ("n_train", "n_validation", "n_test"):
            tagging.pop(size, None)
        for model in tagging.get("models", {}).values():
            model["events_per_member"] = 100
        for scan in block.get("studies", {}).get("scans", {}).values():
            scan["fixed"]["events_per_member"] = 100
        if "features" in tagging:
            tagging |= {"n_train": 300, "n_validation": 100, "n_test": 100, "run": ["svm"]}
        elif "events" in tagging or "cut" in tagging:
            tagging |= {"events": "ntuples/*.root", "run": ["bdt"], "n_train": 1000}
        tables = {
            "tagging": "apply" if "apply" in tagging else "results/tagging/summary.csv",
            "aperture": "aperture" if "run" in block.get("aperture", {}) else "boundary",
            "studies": "studies",
        }
        if {"control", "keep"} & tagging.keys():
            tables["tagging"] = "tagging"
        targets = [tables[section] for section in block]
        targets += [
            name for name in ("lifetime", "frequency_map") if name in block.get("aperture", {})
        ]
        if "knobs" in block.get("aperture", {}):
            targets, own = ["optimise"], block["aperture"]
            own["optimise"] = own.get("optimise", {}) | {"evaluations": 9}
        if "seeds" in block.get("aperture", {}).get("errors", {}):
            block["aperture"]["errors"]["seeds"] = 2
        output = snakemake(users_files, *targets, "--cores", "2", changes=block)
        computed += "100%" in output
    assert computed >= 10  # an example that only repeats a part of another has nothing to do
