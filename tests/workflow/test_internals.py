"""The internals of Snakemake that the workflow relies on."""

import sys

from running import ROOT, run

SNAKEFILE = """
from quarkring.workflow import internals

internals.limit_memory(workflow, 1234)
print("settings", internals.run_settings(workflow))

onstart:
    assert workflow.scheduler.job_rate_limiter
    internals.lift_default_rate_limit(workflow)
    assert workflow.scheduler.job_rate_limiter is None

rule nothing:
    resources: mem_mb=5000
    shell: "echo allowed {resources.mem_mb}"
"""


def test_the_runs_settings_are_read_and_its_limits_set(tmp_path):
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    (tmp_path / "mine.yaml").write_text("seed: 1")
    words = [sys.executable, "-m", "snakemake", "--cores", "3", "--configfile", "mine.yaml"]
    output = run(words, tmp_path, PYTHONPATH=str(ROOT / "scripts"))
    assert "mine.yaml')], is_local=True, uses_conda=False, cores=3" in output
    assert "allowed 1234" in output
