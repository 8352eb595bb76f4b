"""Show the size of the cache, and perhaps remove what the present config does not use."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

sys.path.insert(0, snakemake.scriptdir)  # an installed copy of the library must not hide this one

from quarkring.errors import UserError
from quarkring.workflow import cache

used = set(snakemake.params.used)
print(cache.summary(used))
if snakemake.params.prune:
    try:
        print(f"Removed the unused steps, which freed {cache.prune(used) / 1e6:,.1f} MB.")
    except UserError as error:
        sys.exit(str(error))
else:
    print("The target prune removes the steps that the present config does not use.")
