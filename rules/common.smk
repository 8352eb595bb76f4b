# Every rule that computes inherits from `step` in step.smk, and adds only its inputs and outputs.
#
#   cached("pca/state.npz")        an output, in results/cache/pca/<step>/
#   upstream("pca/state.npz")      that output of the one `pca` step that this job comes after
#   all_upstream("pca/state.npz")  the same of any number of steps, as a list
#   given("events")                a list of files that no rule makes

cached, given = steps.cached, steps.given
upstream, all_upstream = steps.upstream, steps.all_upstream
DATASET = "ingest/dataset", "dataset/dataset"  # of tagging, or of the aperture study
VOTES = "predict/votes.npz", "fit/votes.npz"
STATE = "pca/state.npz", "train/state.npz", "fit/state.npz", "calibrate/state.npz"  # of a model
RING = "ring/ring.json", "error_seed/ring.json"  # as it was loaded, or with corrected errors


def gallery(target):
    """A section's figures, with the page's own captions, for `snakemake --report`."""
    return report(
        directory(cached(f"{target}_section/gallery")),
        patterns=["{figure}.png"],
        caption="../resources/report/caption.rst",
        category=target,
        labels={"figure": "{figure}"},
    )
