"""What a platform gets for which some library has no wheel."""

import platform
import runpy
import shutil
import sys

import pytest
from running import ROOT

from quarkring import UserError
from quarkring.workflow.plan import steps
from quarkring.workflow.plan.targets import Plan
from quarkring.workflow.rules import StepRules


@pytest.mark.parametrize(
    ("python", "system", "machine", "version", "compiler", "remedy"),
    [
        (13, "linux", "x86_64", "2.28", None, None),
        (11, "darwin", "arm64", "26.0.1", None, None),
        (10, "linux", "x86_64", "2.36", "c++", "python3.13 run"),
        (15, "linux", "x86_64", "2.36", "c++", "python3.13 run"),
        (12, "linux", "x86_64", "2.17", "c++", "container"),
        (12, "darwin", "arm64", "14.7", "c++", "container"),
        (12, "darwin", "x86_64", "15.1", "c++", "container"),
        (12, "win32", "AMD64", "", "c++", "WSL 2"),
        (12, "linux", "aarch64", "2.36", None, "Accelerator Toolbox must be compiled"),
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
