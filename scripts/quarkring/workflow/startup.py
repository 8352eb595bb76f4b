"""What the Snakefile does with Snakemake's own `workflow` before any job starts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from quarkring.errors import UserError
from quarkring.workflow.config.loading import check_yaml_text
from quarkring.workflow.plan.targets import TARGETS, Plan


def _refuse_unrecorded_results() -> None:
    """Without its records Snakemake would take old results for those of any new config."""
    named = [
        f"results/{name}" for name in (*TARGETS, "report.html") if Path("results", name).exists()
    ]
    recorded = any(Path(".snakemake").glob("metadata/*")) or any(Path(".snakemake").glob("*.db"))
    if named and Path("results/cache").exists() and not recorded:
        raise SystemExit(
            "These results have lost .snakemake/, the record of which config made them. Put it "
            f"back, or move away {', '.join(named)}: they are made again from results/cache."
        )


def plan_workflow(workflow: Any, root: Path, changes: Mapping[str, Any]) -> Plan:
    """Plan a run, and make its memory the limit for local jobs. A bad config ends in one line."""
    local = workflow.local_exec and not workflow.remote_exec
    try:
        for path in workflow.overwrite_configfiles:
            check_yaml_text(Path(path))
        plan = Plan(root, changes, local)
    except UserError as error:
        raise SystemExit(f"Config error: {error}") from None
    if workflow.is_main_process:
        _refuse_unrecorded_results()
    if local and "mem_mb" not in workflow.global_resources:
        workflow.register_resource("mem_mb", plan.memory_mb)
    return plan


def lift_default_rate_limit(workflow: Any) -> None:
    """Snakemake's limit of 100 jobs a second is never reached here. But to enforce it, each job
    leaves a timer that wakes the scheduler every second, which takes a core after a few hundred."""
    limiter = getattr(workflow.scheduler, "job_rate_limiter", None)
    if limiter and (limiter.max_jobs, limiter.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None
