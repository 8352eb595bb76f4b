# Boundary: the cheap search, for users who only want their aperture.


rule search:
    """Find the aperture of one lattice at one momentum offset."""
    input:
        ring=steps.input("ring"),
    output:
        case="results/cache/search/{step}/case.json",
    params:
        settings=steps.settings,
        code=steps.code,
    log:
        "logs/search/{step}.log",
    threads: max(1, plan.local * (workflow.resource_settings.cores or 1) // len(aperture.searches))
    resources:
        mem_mb=steps.memory,
        runtime=steps.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/search.py"


rule boundary_tables:
    """Gather the apertures of all lattices and offsets."""
    input:
        cases=[search / "case.json" for search in aperture.searches.values()],
    output:
        points="results/boundary/points.csv",
        losses="results/boundary/inner_losses.csv",
        summary="results/boundary/summary.csv",
    params:
        settings=[list(case) for case in aperture.searches],
        code=steps.script("boundary_tables"),
    log:
        "logs/boundary_tables.log",
    resources:
        mem_mb=LIGHT.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/boundary_tables.py"


rule boundary_figures:
    """Draw the figures of the boundary page."""
    input:
        points="results/boundary/points.csv",
        summary="results/boundary/summary.csv",
    output:
        figures=directory("results/boundary/_figures"),
    params:
        code=steps.script("boundary_figures"),
    log:
        "logs/boundary_figures.log",
    resources:
        mem_mb=LIGHT.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/boundary_figures.py"
