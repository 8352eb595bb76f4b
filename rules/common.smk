# Every rule that computes inherits from `step`, and adds only its inputs and outputs.
#
#   cached("pca/state.npz")        an output, in results/cache/pca/<step>/
#   upstream("pca/state.npz")      that output of the one `pca` step that this job comes after
#   all_upstream("pca/state.npz")  the same of any number of steps, as a list
#   given("events")                a list of files that no rule makes
#
# The script of a rule is the file of its name in a folder of scripts/. The plan says which steps
# a config needs, and names each by its settings, its inputs and its code.

cached, given = steps.cached, steps.given
upstream, all_upstream = steps.upstream, steps.all_upstream
DATASET = "ingest/dataset", "dataset/dataset"  # of tagging, or of the aperture study
VOTES = "predict/votes.npz", "fit/votes.npz"
STATE = "pca/state.npz", "train/state.npz", "fit/state.npz"  # the arrays of a model


rule step:
    """What all the rules that compute have in common. It makes nothing itself."""
    params:
        step=steps.params,
    log:
        "logs/{rule}/{step}.log",
    benchmark:
        "results/cache/{rule}/{step}/benchmark.tsv"
    resources:
        mem_mb=steps.memory,
        runtime=steps.minutes,
    conda:
        str(steps.environment)
    script:
        "../scripts/run_step.py"


def gallery(target):
    """A section's figures, with the page's own captions, for `snakemake --report`."""
    return report(
        directory(cached(f"{target}_section/gallery")),
        patterns=["{figure}.png"],
        caption="../resources/report/caption.rst",
        category=target,
        labels={"figure": "{figure}"},
    )
