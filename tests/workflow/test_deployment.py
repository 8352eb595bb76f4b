"""The workflow installed, as a module, in conda environments and on a cluster."""

import re
import runpy
import shutil
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import yaml
from packaging.requirements import Requirement
from running import PRESETS, ROOT, assert_same_numbers, command, jobs, rules, run

from quarkring.workflow.plan.targets import Plan

QUARKRING = [sys.executable, "-c", "from quarkring.workflow.command import main; main()"]
FROM_CHECKOUT = {"PYTHONPATH": str(ROOT / "scripts")}
UV = [sys.executable, "-m", "uv"]
API = """
import numpy as np, quarkring
assert "site-packages" in quarkring.__file__
for name in quarkring.__all__:
    getattr(quarkring, name)
K = quarkring.GaussianKernel(depth=3)([[1, -2, 0.5]], [[-0.5, 1, 1.5]])
assert abs(K[0, 0] - 0.5484462931) < 1e-5
X = np.random.default_rng(0).uniform(-1, 1, (100, 2))
assert quarkring.VQC(max_iter=200, random_state=0).fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) > 0.8
"""
INCLUDING = """
from quarkring import SNAKEFILE

module quarkring:
    snakefile: str(SNAKEFILE)
    config: config["quarkring"]

use rule * from quarkring exclude all as quarkring_*

rule area:
    default_target: True
    input: "results/boundary/summary.csv"
    output: "area.csv"
    shell: "cp {input} {output}"
"""


def test_init_writes_the_defaults_with_comments_and_overwrites_nothing(tmp_path):
    run([*QUARKRING, "init"], tmp_path, **FROM_CHECKOUT)
    text = (tmp_path / "config.yaml").read_text()
    assert Plan(ROOT, yaml.safe_load(text)).config == Plan(ROOT, {}).config
    uncommented = Plan(ROOT, yaml.safe_load(re.sub(r"(?m)^  # ", "  ", text)))
    assert list(uncommented.tagging.models) == ["tracks", "bdt"]
    assert len(uncommented.studies.scans["my_scan"].points) == 3
    (tmp_path / "config.yaml").write_text("seed: 5")
    assert "left alone" in run([*QUARKRING, "init"], tmp_path, False, **FROM_CHECKOUT)
    assert (tmp_path / "config.yaml").read_text() == "seed: 5"


def test_the_command_reads_the_folders_config_and_then_the_named_one(tmp_path):
    (tmp_path / "config.yaml").write_text("aperture: {method: scan, dp: [0, 0.01]}")
    (tmp_path / "more.yaml").write_text("aperture: {dp: [0, 0.01, 0.02]}")
    for arguments, searches in (([], 2), (["--configfile", "more.yaml"], 3)):
        output = run([*QUARKRING, "boundary", "-n", *arguments], tmp_path, **FROM_CHECKOUT)
        assert output.count("log: logs/search/builtin-scan") == searches


def use_as_a_module(folder, python, smoke, **variables):
    (folder / "Snakefile").write_text(INCLUDING)
    own = {"mine": 1, "quarkring": yaml.safe_load((PRESETS / "smoke.yaml").read_text())}
    (folder / "own.yaml").write_text(yaml.safe_dump(own))
    words = [python, "-m", "snakemake", "--cores", "2", "--configfile", "own.yaml"]
    assert rules(jobs(run(words, folder, **variables))) == {
        "ring",
        "error_seed",
        "search",
        "boundary_tables",
    }
    expected = pd.read_csv(smoke / "results/boundary/summary.csv").area
    assert pd.read_csv(folder / "area.csv").area.tolist() == pytest.approx(expected.tolist())
    return words


@pytest.mark.slow
def test_another_snakefile_uses_ours_as_a_module(tmp_path, smoke):
    words = use_as_a_module(tmp_path, sys.executable, smoke, **FROM_CHECKOUT)
    whole = run([*words[:3], "results/report.html", "-n", *words[3:]], tmp_path, **FROM_CHECKOUT)
    assert {"train", "scan", "report"} <= rules(jobs(whole))


def test_importing_the_library_imports_nothing_heavy(tmp_path):
    code = "import quarkring.workflow.plan.targets, sys; print(*sys.modules)"
    loaded = set(run([sys.executable, "-c", code], tmp_path, **FROM_CHECKOUT).split())
    assert "pydantic" in loaded
    assert not loaded & {"numpy", "pandas", "numba", "qiskit", "at", "matplotlib"}


def test_the_conda_environment_holds_the_pinned_requirements():
    generated = runpy.run_path(ROOT / "envs/make_conda.py")["conda_environment"]()
    assert (ROOT / "envs/conda.yaml").read_text() == generated
    assert yaml.safe_load(generated)["channels"] == ["conda-forge"]


def test_every_dependency_is_pinned_within_its_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = (ROOT / "envs/requirements.txt").read_text().splitlines()
    pins = dict(line.split()[0].split("==") for line in lines)
    extras = project["optional-dependencies"]
    for wanted in map(Requirement, project["dependencies"] + extras["dev"] + extras["slurm"]):
        assert wanted.specifier.contains(pins[wanted.name], prereleases=True)


def test_every_job_declares_its_environment_memory_and_time(tmp_path):
    output = run(command(tmp_path, "--dry-run"), tmp_path)
    declared = re.findall(r"resources: (?=.*mem_mb=\d).*runtime=\d", output)
    assert len(declared) == output.count("  log: ") > 100
    for file in ROOT.glob("rules/*.smk"):
        text = file.read_text()
        assert text.count("    conda:\n") == len(re.findall(r"(?m)^rule ", text))


def installed(folder, requirement):
    """The programs of a new environment, whose versions are what a user gets today."""
    run([*UV, "venv", "--python", sys.executable, folder], ROOT)
    run([*UV, "pip", "install", "--compile-bytecode", "--python", folder, requirement], folder)
    run([folder / "bin/python", "-c", API], folder)
    return folder / "bin"


@pytest.mark.slow
def test_the_wheel_runs_the_whole_workflow(tmp_path, smoke):
    run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], ROOT)
    programs = installed(tmp_path / "environment", next(tmp_path.glob("*.whl")))
    for name in ("work", "module"):
        (tmp_path / name).mkdir()
    packaged = Path(run([programs / "quarkring", "path"], tmp_path).strip())
    assert (packaged / "profiles/slurm/config.yaml").is_file()
    shutil.copy(packaged / "resources/presets/smoke.yaml", tmp_path / "work/config.yaml")
    run([programs / "quarkring", "--cores", "2"], tmp_path / "work")
    assert "Claims, checked" in (tmp_path / "work/results/report.html").read_text()
    ours, pinned = (
        pd.read_csv(f / "results/tagging/summary.csv") for f in (tmp_path / "work", smoke)
    )
    assert ours.eff.tolist() == pytest.approx(pinned.eff.tolist(), abs=0.03)
    use_as_a_module(tmp_path / "module", programs / "python", smoke)


@pytest.mark.slow
def test_an_install_from_a_git_url_runs(tmp_path):
    programs = installed(tmp_path / "environment", f"git+{ROOT.as_uri()}")
    run([programs / "quarkring", "init"], tmp_path)
    run([programs / "quarkring", "boundary", "--cores", "2"], tmp_path)
    assert pd.read_csv(tmp_path / "results/boundary/summary.csv").area[0] > 1e-4


@pytest.mark.slow
def test_the_smoke_preset_runs_in_conda(tmp_path, smoke):
    assert shutil.which("conda"), "This test needs conda on the PATH."
    output = run(command(tmp_path, "--cores", "2", "--sdm", "conda"), tmp_path)
    assert output.count("Activating conda environment") >= output.count("  log: ") > 50
    assert_same_numbers(tmp_path, smoke)
    # Snakemake lends its own packages to a job, which would hide one that the environment lacks.
    (python,) = tmp_path.glob(".snakemake/conda/*/bin/python")
    assert "No broken requirements" in run([python, "-m", "pip", "check"], tmp_path)
    library = ROOT / "scripts"
    modules = [
        ".".join(f.relative_to(library).with_suffix("").parts)
        for f in library.glob("quarkring/**/*.py")
    ]
    run([python, "-c", f"import {', '.join(modules)}"], tmp_path, **FROM_CHECKOUT)


@pytest.mark.slow
def test_slurm_gives_the_numbers_of_a_local_run(tmp_path, smoke):
    often = ["--seconds-between-status-checks", "1"]
    words = command(tmp_path, "--profile", ROOT / "profiles/slurm", *often)
    output = run([ROOT / "tests/one_node_slurm.sh", *words], tmp_path)
    assert (
        output.count("has been submitted with SLURM jobid")
        == len(list(tmp_path.glob("results/cache/*/*/benchmark.tsv")))
        > 50
    )
    assert_same_numbers(tmp_path, smoke)
