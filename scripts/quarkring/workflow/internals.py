"""Every use of Snakemake's `workflow` object, for which Snakemake promises no stable interface.

pyproject.toml holds Snakemake below its next major version for this reason.
"""

import logging
from pathlib import Path
from typing import Any, NamedTuple


class RunSettings(NamedTuple):
    config_files: list[Path]
    is_local: bool  # whether jobs run on this machine
    uses_conda: bool
    cores: int


def run_settings(workflow: Any) -> RunSettings:
    """What the command line asks for. A Snakefile has no other way to learn it."""
    return RunSettings(
        [Path(file) for file in workflow.overwrite_configfiles],
        workflow.local_exec and not workflow.remote_exec,
        "CONDA" in {method.name for method in workflow.deployment_settings.deployment_method},
        workflow.resource_settings.cores or 1,
    )


def limit_memory(workflow: Any, megabytes: int) -> None:
    """As `--resources mem_mb=…` does, unless that was given. A profile cannot know the machine."""
    if "mem_mb" not in workflow.global_resources:
        workflow.register_resource("mem_mb", megabytes)


def lift_default_rate_limit(workflow: Any) -> None:
    """Snakemake's limit of 100 jobs a second is never reached here. But to enforce it, each job
    leaves a timer that wakes the scheduler every second, which takes a core after a few hundred."""
    limiter = getattr(workflow.scheduler, "job_rate_limiter", None)
    if limiter and (limiter.max_jobs, limiter.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


def shows_progress(workflow: Any) -> bool:
    """Not with --quiet, which drops the records of progress, or --touch, which computes nothing.
    Ask once the run has started, since Snakemake chooses its executor after the Snakefile."""
    return not (workflow.output_settings.quiet or workflow.touch)


def terminal_handler(workflow: Any) -> logging.Handler | None:
    """What prints Snakemake's messages, if this is the main workflow of a run that executes jobs,
    and its command line does not ask for more messages."""
    given = workflow.output_settings
    chosen = given.dryrun or given.verbose or given.printshellcmds
    if chosen or not workflow.is_main_process or not workflow.modifier.is_main_snakefile():
        return None
    handlers = workflow.logger_manager.logger.handlers
    return next((each for each in handlers if each.name == "DefaultStreamHandler"), None)
