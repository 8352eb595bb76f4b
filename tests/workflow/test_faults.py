"""Killed runs, full disks and damaged files: the next run is right, or names the file to delete."""

import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from running import ENVIRONMENT, assert_same_numbers, command, jobs, run, snakemake

LONG_RULES = ["simulate", "ingest", "search", "track", "kernel", "train", "predict", "fit"]


def cut_short(file):
    os.truncate(file, file.stat().st_size // 2)


def recover(folder, *arguments):
    """Run until it succeeds, doing only what the errors say. Gives the files that they named."""
    named = []
    for _ in range(10):
        output = snakemake(folder, *arguments, "--cores", "2", "--keep-going", succeeds=None)
        assert "Traceback" not in output
        if not (deletions := set(re.findall(r"Delete (\S+) and run again", output))):
            assert "Error" not in output, output[-3000:]
            return named
        for path in (folder / name for name in deletions):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        named += deletions
    raise AssertionError(output[-3000:])


def test_a_named_result_that_is_damaged_or_missing_is_copied_again(again, smoke):
    table = again / "results/boundary/points.csv"
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:5]))
    (again / "results/tagging/bdt/calibration.npz").unlink()
    assert jobs(snakemake(again, "--cores", "2")) == set()
    assert_same_numbers(again, smoke)
    assert (again / "results/tagging/bdt/calibration.npz").exists()


@pytest.mark.slow
def test_a_cached_table_that_is_cut_short_is_named_though_it_would_parse(again, smoke):
    (table,) = again.glob("results/cache/boundary_tables/*/points.csv")
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:5]))
    assert recover(again, "boundary") == [str(table.relative_to(again))]
    assert_same_numbers(again, smoke)


def test_raw_features_that_are_cut_short_stop_the_next_job_that_reads_them(again):
    (features,) = again.glob("results/cache/ingest/*/dataset/features.f32")
    cut_short(features)
    changes = {"tagging": {"models": {"gaussian": {"C": 2}}}}
    target = "results/tagging/gaussian/model.npz"
    output = snakemake(again, target, "--cores", "2", changes=changes, succeeds=False)
    assert f"Delete {features.parent.relative_to(again)} and run again" in output


@pytest.mark.slow
def test_an_intermediate_of_every_kind_cut_short(again, smoke):
    kinds = {}
    for file in sorted(again.glob("results/cache/*/*/[!.]*")):
        if file.is_file() and file.name != "benchmark.tsv":
            kinds[file.parts[-3], file.name] = file
    damaged = [*kinds.values(), again / "results/tagging/bdt/predictions.parquet"]
    for file in damaged:
        cut_short(file)
    assert len(recover(again)) >= 3
    assert_same_numbers(again, smoke)
    assert damaged[-1].read_bytes() == (smoke / damaged[-1].relative_to(again)).read_bytes()


def finished(output):
    """The logs of the jobs that Snakemake saw to their end."""
    logs = {job: log for log, job in re.findall(r"log: (\S+)\n +jobid: (\d+)", output)}
    return {logs[job] for job in re.findall(r"Finished jobid: (\d+)", output)}


def kill_during(folder, rule):
    """Start the workflow, and kill all its processes while a job of this rule is at work."""
    began, transcript = time.time(), folder / "transcript.txt"

    def at_work():
        logs = (log for log in folder.glob(f"logs/{rule}/*.log") if log.stat().st_mtime > began)
        return any("Done." not in log.read_text() for log in logs)

    with transcript.open("w") as file:
        words = command(folder, "--cores", "2", "--until", rule)
        options = {"env": ENVIRONMENT, "start_new_session": True, "stderr": subprocess.STDOUT}
        process = subprocess.Popen(words, stdout=file, cwd=folder, **options)
    # Of a rule with many jobs, let one finish first.
    waiting = rule in ("train", "predict", "fit")
    while process.poll() is None:
        if waiting:
            waiting = f"(Rule: {rule})" not in transcript.read_text()
        elif at_work():
            os.killpg(process.pid, signal.SIGSTOP)
            if at_work():
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                return transcript.read_text()
            os.killpg(process.pid, signal.SIGCONT)
        time.sleep(0.002)
    raise AssertionError(f"No job of {rule} was caught at work:\n{transcript.read_text()[-3000:]}")


@pytest.mark.slow
def test_a_kill_in_each_long_rule_loses_only_the_jobs_at_work(tmp_path, smoke):
    done = set()
    for rule in LONG_RULES:
        output = kill_during(tmp_path, rule)
        assert not done & set(re.findall(r"log: (\S+)", output))
        done |= finished(output)
        assert "--unlock" in snakemake(tmp_path, "--cores", "2", succeeds=False)
        snakemake(tmp_path, "--unlock")
    assert {"track", "train", "predict", "fit"} <= {Path(log).parent.name for log in done}
    output = snakemake(tmp_path, "--cores", "2")
    assert not done & set(re.findall(r"log: (\S+)", output))
    assert_same_numbers(tmp_path, smoke)


@pytest.mark.slow
def test_a_disk_that_fills_again_and_again(tmp_path, smoke):
    """The run has a small file system of its own, which grows after each failure."""
    disk = tmp_path / "disk"
    words = command(disk, "--cores", "2")
    words[-1] = shutil.copy(words[-1], tmp_path)
    script = """
        mount -t tmpfs -o size=1m none disk
        for megabytes in 1 2 3 4 6 8 10 12 14 16 19 22 26 1000; do
            mount -o remount,size=${megabytes}m disk
            "$@" && cp -r disk/results . && exit
            echo "The run failed at $megabytes MB." >&2
        done
        exit 1
    """
    output = run(
        ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", *words], tmp_path
    )
    *failures, last = re.split(r"The run failed at \d+ MB", output)
    assert len(failures) >= 5
    assert any("No space left on device" in failure for failure in failures)
    assert not {"track", "simulate"} & {job.split("/")[0] for job in jobs(last)}
    assert_same_numbers(tmp_path, smoke)
