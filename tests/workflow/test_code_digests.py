"""What goes into a step's name, and what does not."""

import ast
import os
import re
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from running import ROOT, copy_checkout, jobs, planned, rules, run, snakemake

from quarkring.workflow import code, digests
from quarkring.workflow.plan.targets import Plan

COSTLY = {"simulate", "ingest", "track", "search", "pca", "kernel", "train", "predict", "fit"}


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def steps(changes=None, target="tagging"):
    plan = Plan(ROOT, changes or {})
    plan.results(target)
    return {step.folder for step in plan.steps.planned.values()}


def renamed(before, after):
    return {folder.split("/")[2] for folder in after - before}


def test_a_file_is_read_once_and_again_only_when_touched(monkeypatch):
    reads, original = [], digests.hashlib.file_digest
    monkeypatch.setattr(digests.hashlib, "file_digest", lambda *a: reads.append(1) or original(*a))
    file, config = Path("events.csv"), {"tagging": {"events": "events.csv"}}
    file.write_text("a,b\n1,2\n")
    first = steps(config)
    reads.clear()
    assert steps(config) == first
    assert not reads

    file.touch()
    assert steps(config) == steps(config) == first
    assert len(reads) == 1

    status = file.stat()
    file.write_text("a,b\n1,3\n")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "ingest" in renamed(first, steps(config))


def test_comments_docstrings_and_layout_are_not_code():
    def seen(text, name="a.py"):
        Path(name).write_text(text)
        return digests.fingerprint(name)

    plain = seen("def f(x):\n    return 2 * x\n")
    assert seen('''"""A."""\n# b\ndef f(\n  x,\n):\n    "C."\n    return (2*x)  # d\n''') == plain
    assert seen("def f(x):\n    return 3 * x\n") != plain
    assert seen("def f(x):\n    return 2 * x +\n") != plain
    assert seen("a: 1  # b\n", "a.yaml") == seen("a: 1\n", "a.yaml") != seen("a: 2\n", "a.yaml")


@pytest.mark.parametrize(
    ("distribution", "rerun", "kept"),
    [
        ("lightgbm", {"fit"}, {"simulate", "ingest", "kernel", "train"}),
        ("llvmlite", {"kernel", "train", "fit"}, {"simulate"}),
        ("pythia8mc", {"simulate"}, set()),
        ("matplotlib", {"tagging_figures"}, COSTLY),
        ("tqdm", set(), COSTLY),
    ],
)
@pytest.mark.slow
def test_upgrading_a_library_reruns_what_uses_it(monkeypatch, distribution, rerun, kept):
    before, version = steps(), metadata.version
    monkeypatch.setattr(metadata, "version", lambda n: "0" if n == distribution else version(n))
    monkeypatch.setattr(code, "distribution_versions", code.distribution_versions.__wrapped__)
    assert rerun <= (changed := renamed(before, steps()))
    assert not changed & kept


@pytest.mark.parametrize(
    ("source", "file"),
    [
        ("import helper", "helper.py"),
        ("def later():\n    from helper import angle", "helper.py"),
        ("from maps.deep import inner", "maps/deep/inner.py"),
        ("import middle", "helper.py"),
        ("import importlib\nimportlib.import_module('helper')", "helper.py"),
        ("import sys\nsys.path.insert(0, 'lib')\nimport helper", "lib/helper.py"),
        ("import on_the_path", "elsewhere/on_the_path.py"),
        ("angles = open('angles.txt').read()", "angles.txt"),
        ("angles = Path(__file__).parent / 'data' / 'k.txt'", "data/k.txt"),
        ("angles = open(f'k_{n}.txt')", "k_3.txt"),
        ("import_module(f'maps.{name}')", "maps/ring.py"),
    ],
)
@pytest.mark.slow
def test_what_a_users_circuit_imports_or_reads_is_part_of_it(monkeypatch, tmp_path, source, file):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path("mine.py").write_text(source)
    Path("middle.py").write_text("from helper import *")
    Path(file).write_text("angle = 1")
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    config = {"tagging": {"run": "own", "models": {"own": {"kernel": {"map": "mine.py:f"}}}}}
    before = steps(config)
    Path("mine.py").write_text(f"# a comment\n{source}")
    assert not renamed(before, steps(config)) & COSTLY
    Path(file).write_text("angle = 2")
    assert {"pca", "train"} <= renamed(before, steps(config))


@pytest.mark.parametrize("use", ["open('hid' + 'den.py').read()", "__import__('hid' + 'den')"])
def test_a_file_that_cannot_be_found_from_the_source_is_refused(tmp_path, use):
    Path("hidden.py").write_text("")
    Path("mine.py").write_text(f"import json, pytest, sys\nsys.path.insert(0, '.')\n{use}")
    program = """
import runpy, sys
from quarkring.workflow.user_code import reading_only
with reading_only(sys.argv[1:]):
    runpy.run_path("mine.py")
"""
    words, path = [sys.executable, "-c", program, "mine.py"], {"PYTHONPATH": str(ROOT / "scripts")}
    run([*words, "hidden.py"], tmp_path, **path)
    assert "hidden.py, which cannot be found" in run(words, tmp_path, False, **path)


@pytest.mark.slow
def test_a_new_kind_of_model_takes_one_package_and_one_line(again, tmp_path):
    """The package is the manual's example."""
    root, manual = (
        copy_checkout(tmp_path / "checkout"),
        (ROOT / "docs/how-to/extending.md").read_text(),
    )
    (root / "scripts/quarkring/learn/linear").mkdir()
    for text, name in re.findall(r"(?ms)^```python\n(# (scripts/quarkring\S+).*?)^```", manual):
        (root / name).write_text(text)
    registry = root / "scripts/quarkring/registry.py"
    line = 'PACKAGES = {\n    "linear": "learn.linear",'
    registry.write_text(registry.read_text().replace("PACKAGES = {", line, 1))
    assert planned(again, root=root) == set()
    changes = {"tagging": {"run": ["gaussian", "bdt", "lr"], "models": {"lr": {"type": "linear"}}}}
    done = jobs(snakemake(again, "tagging", "--cores", "2", changes=changes, root=root))
    assert {job for job in done if rules([job]) <= COSTLY} == {"fit/linear-2000"}
    assert "<td>lr</td><td>2,000</td>" in (again / "results/tagging/report.html").read_text()


def test_a_misspelt_input_is_an_error(tmp_path):
    rule = copy_checkout(tmp_path / "checkout") / "rules/learn.smk"
    rule.write_text(
        rule.read_text().replace('upstream("kernel/grams.npz', 'upstream("kernel/gram.npz')
    )
    output = snakemake(tmp_path, "-n", root=tmp_path / "checkout", succeeds=False)
    assert "No rule has the output kernel/gram.npz" in output


def imports(file):
    return digests.parsed_python(file)["imports"]


def test_imports_point_one_way():
    layers = ["fast report", "quantum", "learn", "tagging aperture", "studies", "workflow"]
    rank = {name: level for level, names in enumerate(layers) for name in names.split()}
    for file in code.LIBRARY.glob("*/**/*.py"):
        own = file.relative_to(code.LIBRARY).parts[0]
        assert not [name for name in imports(file) if name.startswith(".")], file
        used = {name.split(".")[1] for name in imports(file) if name.startswith("quarkring.")}
        assert all(rank[other] < rank[own] for other in used & rank.keys() - {own}), file
        assert own == "workflow" or not any(n.startswith("snakemake") for n in imports(file)), file


def test_every_import_is_declared_with_a_lower_bound():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = list(map(Requirement, project["dependencies"]))
    assert all(any(s.operator in (">=", "==") for s in each.specifier) for each in declared)
    names = {canonicalize_name(each.name) for each in declared}
    provided = metadata.packages_distributions()
    used = {name.split(".")[0] for file in ROOT.glob("scripts/**/*.py") for name in imports(file)}
    for module in used - sys.stdlib_module_names - {"quarkring"}:
        assert names & set(map(canonicalize_name, provided[module])), module


def test_no_private_name_of_a_library_is_imported():
    for file in ROOT.glob("scripts/**/*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom) and not node.module.startswith("quarkring"):
                names = [*node.module.split("."), *(alias.name for alias in node.names)]
                assert not [name for name in names if name.startswith("_")], file
