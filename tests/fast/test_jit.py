"""The cache of compiled code, which relies on Numba's internals."""

import shutil
import sys

from running import ROOT, run

PROGRAM = """
import numpy as np
from quarkring.quantum import shots
print(shots.row_seeds(np.ones((1, 2)), 0)[0], sum(shots._hash.stats.cache_hits.values()))
"""


def test_compiled_code_is_reused_until_a_helper_in_another_file_changes(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "scripts/quarkring", tmp_path / "quarkring", ignore=ignore)

    def seed_and_hits():
        return run([sys.executable, "-c", PROGRAM], tmp_path).split()

    seed, hits = seed_and_hits()
    assert (hits, seed_and_hits()) == ("0", [seed, "1"])
    helper = tmp_path / "quarkring/fast/hashing.py"
    helper.write_text(helper.read_text().replace("uint64(31)", "uint64(3)"))
    assert seed_and_hits()[0] != seed
