# Tagging: from events to datasets, and from votes to calibrated taggers and their efficiency.


rule simulate:
    """Decay B mesons with Pythia and pass them through the parametrised detector."""
    input:
        detector=steps.input("detector"),
    output:
        events="results/cache/simulate/{step}/events.parquet",
        counts="results/cache/simulate/{step}/counts.json",
    params:
        settings=steps.settings,
        code=steps.code,
    log:
        "logs/simulate/{step}.log",
    resources:
        mem_mb=steps.memory,
        runtime=steps.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/simulate.py"


rule ingest:
    """Read event files into a dataset, accounting for every row."""
    input:
        events=steps.input("events"),
        test_events=steps.input("test_events"),
    output:
        dataset=directory("results/cache/ingest/{step}"),
    params:
        settings=steps.settings,
        code=steps.code,
    log:
        "logs/ingest/{step}.log",
    resources:
        mem_mb=steps.memory,
        runtime=steps.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/ingest.py"


rule checksums:
    """Take the checksums of the event files, for the record."""
    input:
        files=steps.input("files"),
    output:
        checksums="results/cache/checksums/{step}/checksums.json",
    params:
        settings=steps.settings,
        code=steps.code,
    log:
        "logs/checksums/{step}.log",
    resources:
        mem_mb=steps.memory,
        runtime=steps.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/checksums.py"


rule calibrate:
    """Calibrate a model's vote on validation events, and tag the test events."""
    input:
        dataset=tagging.dataset.folder,
        votes=lambda wildcards: tagging.models[wildcards.model].votes,
        audit=lambda wildcards: tagging.models[wildcards.model].audit,
    output:
        calibration="results/tagging/{model}/calibration.npz",
        predictions="results/tagging/{model}/predictions.parquet",
    params:
        code=steps.script("calibrate"),
    log:
        "logs/calibrate/{model}.log",
    resources:
        mem_mb=tagging.scoring.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/calibrate.py"


rule save_model:
    """Put a trained and calibrated model in one file."""
    input:
        dataset=tagging.dataset.folder,
        arrays=lambda wildcards: tagging.models[wildcards.model].arrays,
        calibration="results/tagging/{model}/calibration.npz",
    output:
        model="results/tagging/{model}/model.npz",
    params:
        settings=lambda wildcards: sorted_keys(tagging.models[wildcards.model].settings),
        code=steps.script("save_model"),
    log:
        "logs/save_model/{model}.log",
    resources:
        mem_mb=LIGHT.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/save_model.py"


rule tag:
    """Tag every row of a file with a saved model."""
    input:
        model=lambda wildcards: plan.apply.models[wildcards.tagger],
        events=lambda wildcards: plan.apply.files[wildcards.stem],
    output:
        tags="results/tagging/{tagger}/applied/{stem}.parquet",
    params:
        stamp=plan.apply.stamp,
        code=plan.apply.code,
    log:
        "logs/tag/{tagger}/{stem}.log",
    resources:
        mem_mb=lambda wildcards: plan.apply.size(wildcards).memory_mb,
        runtime=lambda wildcards: plan.apply.size(wildcards).minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/tag.py"


rule tagging_curve:
    """Measure an ensemble's ε_eff at each number of members and generations."""
    input:
        dataset=tagging.dataset.folder,
        votes=lambda wildcards: tagging.models[wildcards.model].votes,
    output:
        curve="results/tagging/{model}/curve.csv",
    params:
        settings={"bins": tagging.settings.bins},
        code=steps.script("tagging_curve"),
    log:
        "logs/tagging_curve/{model}.log",
    resources:
        mem_mb=tagging.scoring.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/tagging_curve.py"


rule tagging_efficiency:
    """Measure each tagger's ε_eff, in total and by bin, and compare the taggers in pairs."""
    input:
        dataset=tagging.compared.folder,
        predictions=expand("results/tagging/{model}/predictions.parquet", model=tagging.models),
    output:
        summary="results/tagging/summary.csv",
        bins="results/tagging/bins.csv",
        differences="results/tagging/differences.csv",
    params:
        settings=tagging.evaluation,
        code=steps.script("tagging_efficiency"),
    log:
        "logs/tagging_efficiency.log",
    resources:
        mem_mb=tagging.scoring.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/tagging_efficiency.py"


rule tagging_figures:
    """Draw the figures of the tagging page."""
    input:
        summary="results/tagging/summary.csv",
        bins="results/tagging/bins.csv",
        predictions=expand("results/tagging/{model}/predictions.parquet", model=tagging.models),
        curves=expand("results/tagging/{model}/curve.csv", model=tagging.ensembles),
    output:
        figures=directory("results/tagging/_figures"),
    params:
        code=steps.script("tagging_figures"),
    log:
        "logs/tagging_figures.log",
    resources:
        mem_mb=tagging.scoring.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/tagging_figures.py"


rule simulation_targets:
    """Set what the simulation gave beside Belle II's published figures."""
    input:
        counts=[chunk / "counts.json" for chunk in tagging.chunks],
        detector=tagging.detector,
    output:
        targets="results/tagging/simulation.json",
    params:
        code=steps.script("simulation_targets"),
    log:
        "logs/simulation_targets.log",
    resources:
        mem_mb=LIGHT.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/simulation_targets.py"
