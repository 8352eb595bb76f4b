"""What a platform gets for which some library has no wheel."""

import platform
import runpy
import shutil
import sys

import pytest
from running import ROOT, run

from quarkring import UserError
from quarkring.workflow.plan import steps
from quarkring.workflow.plan.targets import Plan
from quarkring.workflow.rules import StepRules


@pytest.mark.parametrize(
    ("python", "system", "machine", "version", "compiler", "remedy"),
    [
        (14, "linux", "x86_64", "2.28", "c++", None),
        (14, "darwin", "arm64", "26.0.1", "c++", None),
        (11, "linux", "x86_64", "2.36", "c++", "Put python3.14 on the PATH"),
        (15, "linux", "x86_64", "2.36", "c++", "Put python3.14 on the PATH"),
        (14, "linux", "x86_64", "2.17", "c++", "container"),
        (14, "darwin", "arm64", "14.7", "c++", "container"),
        (14, "darwin", "x86_64", "15.1", "c++", "container"),
        (14, "win32", "AMD64", "", "c++", "WSL 2"),
        (14, "linux", "aarch64", "2.36", None, "Accelerator Toolbox and immutables must be"),
        (14, "linux", "x86_64", "2.36", None, "immutables must be compiled"),
    ],
)
def test_run_stops_with_a_remedy(monkeypatch, python, system, machine, version, compiler, remedy):
    obstacle = runpy.run_path(str(ROOT / "run"))["obstacle"]
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", (3, python, 0))
        patch.setattr(sys, "platform", system)
        patch.setattr(platform, "machine", lambda: machine)
        patch.setattr(platform, "libc_ver", lambda: ("glibc", version))
        patch.setattr(platform, "mac_ver", lambda: (version, (), machine))
        patch.setattr(shutil, "which", lambda name: compiler)
        found = obstacle()
    assert remedy in found if remedy else not found


def test_run_goes_on_under_the_right_python_if_it_is_on_the_path(tmp_path):
    (tmp_path / "envs").mkdir()
    for name in ("run", "envs/requirements.txt"):
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / ".python-version").write_text("3.99\n")
    words = [sys.executable, "run", "pytest", "-x"]
    assert "need Python 3.99" in run(words, tmp_path, succeeds=False)
    program = tmp_path / "python3.99"
    program.touch(0o755)
    for script in ("exit 127", 'echo "3.11 $0"'):  # a shim that fails, and another version
        program.write_text(f"#!/bin/sh\n{script}\n")
        assert "need Python 3.99" in run(words, tmp_path, False, PATH=str(tmp_path))
    program.write_text('#!/bin/sh\n[ "$1" = -c ] && echo "3.99 $0" || echo "started with $*"\n')
    assert run(words, tmp_path, PATH=str(tmp_path)) == "started with run pytest -x\n"


def test_without_pythia_only_the_simulation_is_left_out(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(steps, "find_spec", lambda name: None)
    plan = Plan(ROOT, {})
    results = plan.results("all")
    assert {"results/boundary/report.html", "results/studies/noise.csv"} <= results.keys()
    for target in plan.configured:  # as `cache` and `prune` do
        plan.results(target)
    assert "simulate" not in {rule for rule, _ in plan.steps.planned}
    assert len(capsys.readouterr().err.splitlines()) == 1
    with pytest.raises(UserError, match="Pythia is not installed"):
        plan.results("tagging")
    (tmp_path / "events.csv").write_text("a,b\n1,2\n")
    assert "results/tagging/summary.csv" in Plan(
        ROOT, {"tagging": {"events": "events.csv"}}
    ).results("all")


def test_without_pythia_prune_keeps_simulated_events(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(steps, "find_spec", lambda name: None)
    rules = StepRules.__new__(StepRules)
    rules.plan = Plan(ROOT, {})
    assert rules.kept_folders(None)
    (tmp_path / "results/cache/simulate/chunk-0").mkdir(parents=True)
    with pytest.raises(SystemExit, match="Nothing was removed"):
        rules.kept_folders(None)


@pytest.mark.parametrize(("machine", "expected"), [("x86_64", True), ("aarch64", False)])
def test_conda_brings_pythia_where_it_has_a_wheel(monkeypatch, machine, expected):
    monkeypatch.setattr(steps, "find_spec", lambda name: None)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    assert steps.Steps(ROOT, ROOT / "envs/conda.yaml").can_simulate == expected
