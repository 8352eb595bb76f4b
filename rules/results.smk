# The named results are copies of files in the cache. The plan of each target says of which.

REPORTS = r"(({})/)?report\.html".format("|".join(PAGES))
TABLES = [
    r"tagging/((summary|bins|differences|kernels|spectra|scales)\.csv|simulation\.json)",
    r"tagging/[\w-]+/(model\.npz|calibration\.npz|predictions\.parquet|curve\.csv)",
    r"tagging/(importance|slices|combined|control_(summary|bins|covariance|asymmetry|comparison))\.csv",
    r"export/[^/]+/(model\.onnx|variables\.txt|steering\.py|check\.json)",
    r"aperture/((summary|boundaries)\.csv|(particles|predictions)\.parquet)",
    r"boundary/((seed_)?(points|summary)\.csv|inner_losses\.csv|survival\.parquet)",
    r"boundary/((percentiles|corrections|instruments)\.csv|seeds/[\w-]+\.json)",
    r"lifetime/(summary|percentiles|momentum_aperture|losses)\.csv",
    r"frequency_map/(summary\.csv|tunes\.parquet)",
    r"optimise/((summary|strengths|history|finalists|apertures|points)\.csv|ring\.(json|mat))",
    r"studies/[\w-]+\.(csv|png|pdf)",
]


rule publish:
    """Copy a result out of the cache, and move away those that it supersedes."""
    localrule: True
    input:
        source=results.source,
        earlier=results.earlier,
        unless_current=results.unless_current,
    output:
        result=update("results/{result}"),  # Snakemake must not delete the old one first
    wildcard_constraints:
        result="|".join([REPORTS, *TABLES]),
    params:
        models_in_use=results.models_in_use,
    log:
        "logs/publish/{result}.log",
    resources:
        mem_mb=50,
        runtime=LIGHT.minutes,
    conda:
        str(steps.environment)
    script:
        "../scripts/publish.py"


use rule publish as publish_figures with:
    localrule: True  # `use rule` does not inherit this
    output:
        result=update(directory("results/{result}")),
    wildcard_constraints:
        result="(tagging|aperture|boundary|lifetime|frequency_map|optimise)/_figures|optimise/finalists|tagging/_control_figures",


use rule publish as publish_tags with:
    localrule: True
    wildcard_constraints:
        result=r"tagging/[^/]+/applied/.+\.(parquet|root)",
    params:
        tags=results.tags,


rule cache:
    """Show the size of the cache, and how much of it the present config does not use."""
    localrule: True
    params:
        used=steps.used_folders,
        prune=False,
    log:
        "logs/cache.log",
    conda:
        str(steps.environment)
    script:
        "../scripts/manage_cache.py"


use rule cache as prune with:
    """Remove from the cache what the present config does not use."""
    localrule: True
    params:
        used=steps.kept_folders,
        prune=True,
    log:
        "logs/prune.log",
