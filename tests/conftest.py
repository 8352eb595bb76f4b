import shutil

import pytest
from filelock import FileLock
from hypothesis import settings
from running import snakemake

# The same examples every run, and no deadline, since a first call may compile.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def smoke(tmp_path_factory, worker_id):
    """A finished run of the smoke preset, which the test processes share. Do not change it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "smoke"
    with FileLock(f"{folder}.lock"):
        if not (folder / "results/report.html").exists():
            snakemake(folder, "--cores", "2")
    return folder


@pytest.fixture
def again(smoke, tmp_path):
    """A copy of it, to change."""
    return shutil.copytree(smoke, tmp_path / "again")
