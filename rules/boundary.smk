# Boundary: the dynamic aperture alone, with no classifier.


use rule step as search with:
    """Find the aperture of one lattice at one momentum offset."""
    input:
        ring=upstream("ring/ring.json"),
    output:
        case=cached("search/case.json"),
    threads: steps.search_threads


use rule step as boundary_tables with:
    """Gather the apertures of all lattices and offsets."""
    input:
        cases=all_upstream("search/case.json"),
    output:
        points=cached("boundary_tables/points.csv"),
        losses=cached("boundary_tables/inner_losses.csv"),
        summary=cached("boundary_tables/summary.csv"),
        survival=cached("boundary_tables/survival.parquet"),
        audits=cached("boundary_tables/audits.json"),


use rule step as boundary_figures with:
    """Draw the figures of the boundary page."""
    input:
        points=upstream("boundary_tables/points.csv"),
        summary=upstream("boundary_tables/summary.csv"),
        survival=upstream("boundary_tables/survival.parquet"),
    output:
        figures=directory(cached("boundary_figures/figures")),
