# The rules that both studies share: pca → kernel → train → predict, fit, and audit.


rule pca:
    """Fit the scaling and principal components that a kernel sees."""
    input:
        dataset=steps.input("dataset"),
        circuit=steps.input("circuit"),
    output:
        projection="results/cache/pca/{step}/projection.npz",
    params:
        settings=steps.settings,
        code=steps.code,
    log:
        "logs/pca/{step}.log",
    resources:
        mem_mb=steps.memory,
        runtime=steps.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/pca.py"


rule kernel:
    """Compute and keep the Gram matrices of some members."""
    input:
        dataset=steps.input("dataset"),
        projection=steps.input("projection"),
    output:
        grams="results/cache/kernel/{step}/grams.npz",
        seconds="results/cache/kernel/{step}/seconds.json",
    params:
        settings=steps.settings,
        code=steps.code,
    log:
        "logs/kernel/{step}.log",
    resources:
        mem_mb=steps.memory,
        runtime=steps.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/kernel.py"


rule train:
    """Boost some members, computing their Gram matrices if none were kept."""
    input:
        dataset=steps.input("dataset"),
        projection=steps.input("projection"),
        grams=steps.input("grams"),
        seconds=steps.input("seconds"),
    output:
        members="results/cache/train/{step}/members.npz",
        seconds="results/cache/train/{step}/seconds.json",
    params:
        settings=steps.settings,
        code=steps.code,
    log:
        "logs/train/{step}.log",
    resources:
        mem_mb=steps.memory,
        runtime=steps.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/train.py"


rule predict:
    """Take some members' decisions on the rows that are scored."""
    input:
        dataset=steps.input("dataset"),
        projection=steps.input("projection"),
        members=steps.input("members"),
    output:
        votes="results/cache/predict/{step}/votes.npz",
        seconds="results/cache/predict/{step}/seconds.json",
    params:
        settings=steps.settings,
        code=steps.code,
    log:
        "logs/predict/{step}.log",
    resources:
        mem_mb=steps.memory,
        runtime=steps.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/predict.py"


rule fit:
    """Train a model that needs no Gram matrix, and take its votes."""
    input:
        dataset=steps.input("dataset"),
        circuit=steps.input("circuit"),
    output:
        arrays="results/cache/fit/{step}/arrays.npz",
        votes="results/cache/fit/{step}/votes.npz",
        seconds="results/cache/fit/{step}/seconds.json",
    params:
        settings=steps.settings,
        code=steps.code,
    log:
        "logs/fit/{step}.log",
    priority: 1  # these are the longest jobs, so none should be left to run alone at the end
    resources:
        mem_mb=steps.memory,
        runtime=steps.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/fit.py"


rule audit:
    """Check a sample of a quantum model's numbers against the reference engine."""
    input:
        dataset=steps.input("dataset"),
        arrays=steps.input("arrays"),
    output:
        audit="results/cache/audit/{step}/audit.json",
    params:
        settings=steps.settings,
        code=steps.code,
    log:
        "logs/audit/{step}.log",
    resources:
        mem_mb=steps.memory,
        runtime=steps.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/audit.py"
