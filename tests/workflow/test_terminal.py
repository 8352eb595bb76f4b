"""What the terminal shows, and what becomes of jobs in the fork server."""

import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from running import ENVIRONMENT, command, run, snakemake

SLEEPING = """
import os, pathlib, time


def circuit():
    pathlib.Path("pid").write_text(f"{os.getpid()} {os.getppid()}")
    time.sleep(100)
"""


def test_a_run_ends_with_its_answers_and_lists_no_jobs(again):
    output = snakemake(again, "boundary", "-c2", changes={"aperture": {"rays": 8}}, listing=False)
    assert len(output.splitlines()) < 16
    assert "Dynamic aperture." in output
    assert output.endswith(
        f"Open {again}/results/boundary/report.html for the figures and tables.\n"
    )
    assert "rule search:" in max(again.glob(".snakemake/log/*")).read_text()


def test_a_failure_shows_its_cause_and_its_log(again):
    changes = {"aperture": {"observe": "nowhere", "errors": False}}
    output = snakemake(again, "boundary", "-c2", changes=changes, listing=False, succeeds=False)
    assert "no element has that name" in output
    assert output.count(f"failed. Its log is {again}/logs/") == 1
    assert "CalledProcessError" not in output


@pytest.mark.slow
def test_quiet_shows_less_and_touch_shows_no_answers(again):
    changes = {"aperture": {"rays": 7}}
    output = snakemake(again, "boundary", "-c1", "--touch", changes=changes, listing=False)
    assert "Running" not in output
    assert "Finished" not in output
    lines = snakemake(again, "cache", "-c1", "-q", listing=False).splitlines()
    assert not [line for line in lines if line.startswith(("SNAKEMAKE", "Running", "Execute"))]


def is_alive(process):
    try:
        return ") Z " not in Path(f"/proc/{process}/stat").read_text()
    except OSError:
        return False


def wait_until(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.1)
    raise TimeoutError


def slow_command(folder, code=SLEEPING):
    (folder / "slow.py").write_text(code)
    model = {"type": "vqc", "ansatz": "slow.py:circuit"}
    changes = {"aperture": {"run": ["slow"], "models": {"slow": model}}}
    return command(folder, "aperture", "-c1", changes=changes, listing=False)


def test_a_users_file_that_exits_is_named_with_its_message(again):
    words = slow_command(again, "import sys\nsys.exit('no angles')")
    assert "line 2: SystemExit: no angles" in run(words, again, succeeds=False)


def test_ctrl_c_shows_no_traceback_and_no_failure(again):
    with subprocess.Popen(
        slow_command(again),
        stderr=subprocess.PIPE,
        text=True,
        env=ENVIRONMENT,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # `pytest &` ignores it
    ) as workflow:
        wait_until((again / "pid").exists)
        os.killpg(workflow.pid, signal.SIGINT)
        output = workflow.communicate(timeout=60)[1]
    assert output.endswith("Run the same command again to continue it.\n")
    assert "Traceback" not in output


@pytest.mark.parametrize("killed", ["job", "waiting process"])
@pytest.mark.slow
def test_a_forked_job_and_its_waiting_process_end_together(again, killed):
    words = slow_command(again)
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, env=ENVIRONMENT) as workflow:
        wait_until(lambda: (again / "pid").exists() and (again / "pid").read_text())
        job, server = map(int, (again / "pid").read_text().split())
        children = psutil.Process(workflow.pid).children(recursive=True)
        waiting = [each.pid for each in children if each.pid not in (job, server)][-1]
        os.kill(job if killed == "job" else waiting, signal.SIGKILL)
        output = workflow.communicate(timeout=60)[1]
    assert "A job of the rule fit failed" in output
    assert ("ran out of memory" in output) == (killed == "job")
    wait_until(lambda: not is_alive(job) and not is_alive(server))
