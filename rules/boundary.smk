# Boundary: the dynamic aperture alone, with no classifier, and the error seeds.


use rule step as error_seed with:
    """Give a ring one seed of errors, and correct it."""
    input:
        ring=upstream("ring/ring.json"),
    output:
        ring=cached("error_seed/ring.json"),
        case=cached("error_seed/case.json"),


use rule step as correction_tables with:
    """Gather what the correction left in each seed, and where its instruments are."""
    input:
        cases=all_upstream("error_seed/case.json"),
    output:
        corrections=cached("correction_tables/corrections.csv"),
        instruments=cached("correction_tables/instruments.csv"),


use rule step as search with:
    """Find the aperture of one lattice at one momentum offset."""
    input:
        ring=upstream(*RING),
        correction=all_upstream("error_seed/case.json"),
    output:
        case=cached("search/case.json"),
    threads: steps.tracking_threads


use rule step as boundary_tables with:
    """Gather the apertures of all lattices, seeds and offsets."""
    input:
        cases=all_upstream("search/case.json"),
    output:
        summary=cached("boundary_tables/summary.csv"),
        points=cached("boundary_tables/points.csv"),
        seed_summary=cached("boundary_tables/seed_summary.csv"),
        seed_points=cached("boundary_tables/seed_points.csv"),
        percentiles=cached("boundary_tables/percentiles.csv"),
        losses=cached("boundary_tables/inner_losses.csv"),
        survival=cached("boundary_tables/survival.parquet"),
        audits=cached("boundary_tables/audits.json"),


use rule step as boundary_figures with:
    """Draw the figures of the boundary page."""
    input:
        summaries=all_upstream("boundary_tables/summary.csv", "boundary_tables/seed_summary.csv"),
        points=all_upstream("boundary_tables/points.csv", "boundary_tables/seed_points.csv"),
        survival=upstream("boundary_tables/survival.parquet"),
    output:
        figures=directory(cached("boundary_figures/figures")),
