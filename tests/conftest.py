import shutil

import pytest
from hypothesis import settings
from running import snakemake

# The same examples every run, and no deadline, since a first call may compile.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def smoke(tmp_path_factory):
    """A finished run of the smoke preset."""
    folder = tmp_path_factory.mktemp("smoke")
    snakemake(folder, "--cores", "2")
    return folder


@pytest.fixture
def again(smoke, tmp_path):
    """A copy of it, to change."""
    return shutil.copytree(smoke, tmp_path / "again")
