"""Copy a file from the cache to its name under results/."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

sys.path.insert(0, snakemake.scriptdir)  # an installed copy of the library must not hide this one

from quarkring.workflow import results
from quarkring.workflow.job import logged

with logged(snakemake):
    source, result = snakemake.input.source, Path(snakemake.output.result)
    if tags := snakemake.params.get("tags"):
        results.publish_tags(source, result, **tags)
    else:
        results.publish(source, result)
    if result.name == results.PAGE and result.parent != results.RESULTS:
        planned = {str(result), *snakemake.input.earlier}
        results.supersede_others(result.parent, planned, snakemake.params.models_in_use)
