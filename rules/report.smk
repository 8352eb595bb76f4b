# Each target's section, and the pages that join sections.


rule tagging_section:
    """Write what the pages say of tagging."""
    input:
        dataset=tagging.dataset.folder,
        checksums=tagging.checksums,
        summary="results/tagging/summary.csv",
        bins="results/tagging/bins.csv",
        differences="results/tagging/differences.csv",
        figures="results/tagging/_figures",
        audits=[file for model in tagging.models.values() for file in model.audit],
        arrays=[file for model in tagging.models.values() for file in model.arrays],
        simulation="results/tagging/simulation.json" if tagging.simulated else [],
        models=expand("results/tagging/{model}/model.npz", model=tagging.models),
    output:
        section="results/cache/sections/tagging.json",
        gallery=gallery("tagging"),
    params:
        settings=tagging.section,
        code=steps.template("section", "tagging"),
    log:
        "logs/tagging_section.log",
    resources:
        mem_mb=LIGHT.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/section.py"


rule aperture_section:
    """Write what the pages say of aperture."""
    input:
        optics=aperture.ring / "optics.json",
        particles="results/aperture/particles.parquet",
        summary="results/aperture/summary.csv",
        figures="results/aperture/_figures",
        audits=[file for model in aperture.models.values() for file in model.audit],
        arrays=[file for model in aperture.models.values() for file in model.arrays],
    output:
        section="results/cache/sections/aperture.json",
        gallery=gallery("aperture"),
    params:
        settings=aperture.section,
        code=steps.template("section", "aperture"),
    log:
        "logs/aperture_section.log",
    resources:
        mem_mb=LIGHT.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/section.py"


rule boundary_section:
    """Write what the pages say of the boundary search."""
    input:
        summary="results/boundary/summary.csv",
        figures="results/boundary/_figures",
        optics=[ring / "optics.json" for ring in aperture.rings.values()],
    output:
        section="results/cache/sections/boundary.json",
        gallery=gallery("boundary"),
    params:
        settings=aperture.search_section,
        code=steps.template("section", "boundary"),
    log:
        "logs/boundary_section.log",
    resources:
        mem_mb=LIGHT.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/section.py"


rule studies_section:
    """Write what the pages say of the studies."""
    input:
        figures=studies.files(".csv", ".png", ".pdf"),
        claims="results/studies/claims.csv",
        audits=[audit for _, audit in studies.audited],
    output:
        section="results/cache/sections/studies.json",
        gallery=gallery("studies"),
    params:
        settings=studies.section,
        code=steps.template("section", "studies"),
    log:
        "logs/studies_section.log",
    resources:
        mem_mb=LIGHT.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/section.py"


rule page:
    """Make one target's page."""
    input:
        sections=["results/cache/sections/{target}.json"],
    output:
        page="results/{target,[a-z]+}/report.html",
    params:
        code=steps.template("report", "page"),
    log:
        "logs/page/{target}.log",
    resources:
        mem_mb=LIGHT.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/report.py"


rule report:
    """Join every section in one page."""
    input:
        sections=expand("results/cache/sections/{target}.json", target=TARGETS),
    output:
        page="results/report.html",
    params:
        code=steps.template("report", "page"),
    log:
        "logs/report.log",
    resources:
        mem_mb=LIGHT.memory_mb,
        runtime=LIGHT.minutes,
    conda:
        ENVIRONMENT
    script:
        "../scripts/report.py"
