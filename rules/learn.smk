# The rules that both studies share: pca → kernel → train → predict, fit, and audit.


use rule step as pca with:
    """Fit the scaling, principal components and landmarks that a kernel sees."""
    input:
        dataset=upstream(*DATASET),
        circuit=given("circuit"),
    output:
        state=cached("pca/state.npz"),
        seconds=cached("pca/seconds.json"),


use rule step as kernel with:
    """Compute and keep the Gram matrices of some members."""
    input:
        dataset=upstream(*DATASET),
        preprocessing=upstream("pca/state.npz"),
    output:
        grams=cached("kernel/grams.npz"),
        seconds=cached("kernel/seconds.json"),


use rule step as train with:
    """Boost some members, computing their Gram matrices if none were kept."""
    input:
        dataset=upstream(*DATASET),
        preprocessing=upstream("pca/state.npz"),
        grams=all_upstream("kernel/grams.npz"),
        seconds=all_upstream("kernel/seconds.json"),
    output:
        state=cached("train/state.npz"),
        seconds=cached("train/seconds.json"),


use rule step as predict with:
    """Take some members' decisions on the rows that are scored."""
    input:
        dataset=upstream(*DATASET),
        preprocessing=upstream("pca/state.npz"),
        members=upstream("train/state.npz"),
    output:
        votes=cached("predict/votes.npz"),
        seconds=cached("predict/seconds.json"),


use rule step as fit with:
    """Train a model that needs no Gram matrix, and take its votes."""
    input:
        dataset=upstream(*DATASET),
        circuit=given("circuit"),
    output:
        state=cached("fit/state.npz"),
        votes=cached("fit/votes.npz"),
        seconds=cached("fit/seconds.json"),
    priority: 1  # these are the longest jobs, so none should be left to run alone at the end


use rule step as audit with:
    """Check a sample of a quantum model's numbers against the reference engine."""
    input:
        dataset=upstream(*DATASET),
        state=upstream("pca/state.npz", "fit/state.npz"),
    output:
        audit=cached("audit/audit.json"),
