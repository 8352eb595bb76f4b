"""Running the workflow as a user does, through Snakemake itself."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

ROOT = Path(__file__).parents[1]
PRESETS = ROOT / "resources" / "presets"
# Without the checkout's library, which the workflow must find for itself.
ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
NUMBERS = [
    *("tagging/summary.csv", "tagging/bins.csv", "aperture/summary.csv", "boundary/points.csv"),
    *("boundary/corrections.csv", "lifetime/summary.csv", "frequency_map/summary.csv"),
    *("studies/boosting.csv", "studies/training_size.csv", "studies/claims.csv"),
]


def command(folder, *arguments, changes=None, preset="smoke", root=ROOT, listing=True):
    """For a run in `folder` with a preset and some changes to it."""
    folder.mkdir(exist_ok=True)
    (folder / "changes.yaml").write_text(yaml.safe_dump(changes or {}))
    configs = [*[PRESETS / f"{preset}.yaml"] * bool(preset), folder / "changes.yaml"]
    words = [sys.executable, "-m", "snakemake", *arguments, "--snakefile", root / "Snakefile"]
    words += ["--printshellcmds"] * listing  # with which the terminal lists every job
    return [*words, "--directory", folder, "--configfile", *configs]


def run(words, folder, succeeds=True, **variables):
    """A command's output."""
    environment = ENVIRONMENT | variables
    done = subprocess.run(words, capture_output=True, text=True, env=environment, cwd=folder)
    output = done.stdout + done.stderr
    assert succeeds is None or (done.returncode == 0) == succeeds, output[-5000:]
    return output


def snakemake(folder, *arguments, succeeds=True, **keywords):
    return run(command(folder, *arguments, **keywords), folder, succeeds)


def assert_same_numbers(folder, other, tables=NUMBERS):
    for table in tables:
        ours, theirs = (
            pd.read_csv(each / "results" / table).filter(regex="^(?!.*seconds)")
            for each in (folder, other)
        )
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


def jobs(output):
    """The jobs that compute in Snakemake's output, each as its log's name without the digest."""
    logs = re.findall(r"^    log: logs/(?!publish/)(.*)\.log$", output, re.MULTILINE)
    return {re.sub(r"-[0-9a-f]{12}$", "", log) for log in logs}


def published(output):
    return set(re.findall(r"^    log: logs/publish/(.*)\.log$", output, re.MULTILINE))


def rules(names):
    return {name.split("/")[0] for name in names}


def planned(folder, *arguments, **keywords):
    return jobs(snakemake(folder, "--dry-run", *arguments, **keywords))


def copy_checkout(folder):
    """With its compiled engines, which stay valid since the copies keep their dates."""
    for name in ("envs", "profiles", "resources", "rules", "scripts"):
        shutil.copytree(
            ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.tmp*", "*.pyc.*")
        )
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, folder)
    return folder
