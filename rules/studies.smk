# Studies: the papers' figures and tables, from models that the shared rules train.


rule scan:
    """Measure and draw the points of one scan."""
    input:
        models=lambda wildcards: studies.scans[wildcards.scan].inputs,
        particles=lambda wildcards: studies.scans[wildcards.scan].particles,
    output:
        table="results/studies/{scan}.csv",
        png="results/studies/{scan}.png",
        pdf="results/studies/{scan}.pdf",
        points="results/cache/points/{scan}.npz",
    wildcard_constraints:
        scan="|".join(studies.scans) or "(?!)",
    params:
        settings=lambda wildcards: studies.scans[wildcards.scan].settings,
        code=steps.script("scan"),
    log:
        "logs/scan/{scan}.log",
    resources:
        mem_mb=lambda wildcards: studies.scans[wildcards.scan].size.memory_mb,
        runtime=lambda wildcards: studies.scans[wildcards.scan].size.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/scan.py"


rule binning:
    """Measure and draw how an ensemble's vote falls into bins of r."""
    input:
        dataset=tagging.dataset.folder,
        votes=lambda _: tagging.models[studies.binned].votes,
        audit=lambda _: tagging.models[studies.binned].audit,
    output:
        table="results/studies/binning.csv",
        figure=multiext("results/studies/binning", ".png", ".pdf"),
        by_bin="results/studies/dilution.csv",
        dilution=multiext("results/studies/dilution", ".png", ".pdf"),
        points="results/cache/points/binning.npz",
    params:
        settings={"model": studies.binned, "models": list(tagging.models)},
        code=steps.script("binning"),
    log:
        "logs/binning.log",
    resources:
        mem_mb=tagging.scoring.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/binning.py"


rule wigner:
    """Draw the Wigner functions of a displaced and a squeezed state."""
    output:
        table="results/studies/wigner.csv",
        figure=multiext("results/studies/wigner", ".png", ".pdf"),
    params:
        code=steps.script("wigner"),
    log:
        "logs/wigner.log",
    resources:
        mem_mb=LIGHT.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/wigner.py"


rule ghz:
    """Count the outcomes of a GHZ circuit, ideal and with a device's noise."""
    output:
        table="results/studies/ghz.csv",
        figure=multiext("results/studies/ghz", ".png", ".pdf"),
    params:
        settings={"seed": plan.config.seed},
        code=steps.script("ghz"),
    log:
        "logs/ghz.log",
    resources:
        mem_mb=LIGHT.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/ghz.py"


rule circuits:
    """Draw each model's circuit, and list its gates."""
    input:
        arrays=[circuit["arrays"] for circuit in studies.circuits],
    output:
        tables=[f"results/studies/{circuit['name']}.csv" for circuit in studies.circuits],
        pngs=[f"results/studies/{circuit['name']}.png" for circuit in studies.circuits],
        pdfs=[f"results/studies/{circuit['name']}.pdf" for circuit in studies.circuits],
    params:
        settings=studies.circuits,
        code=steps.script("circuits"),
    log:
        "logs/circuits.log",
    resources:
        mem_mb=LIGHT.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/circuits.py"


rule claims:
    """Judge each claim of the papers by the measured points."""
    input:
        points=expand("results/cache/points/{study}.npz", study=studies.measured),
    output:
        table="results/studies/claims.csv",
    params:
        code=steps.with_resource("claims", "claims.yaml"),
    log:
        "logs/claims.log",
    resources:
        mem_mb=tagging.scoring.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/claims.py"
