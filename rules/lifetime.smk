# Lifetime: the momentum aperture along the ring, and the Touschek lifetime that follows from it.


use rule step as momentum_aperture with:
    """Find the momentum aperture of one lattice."""
    input:
        ring=upstream(*RING),
        correction=all_upstream("error_seed/case.json"),
    output:
        case=cached("momentum_aperture/case.json"),
    threads: steps.tracking_threads


use rule step as touschek with:
    """Integrate the Touschek rate around one lattice."""
    input:
        ring=upstream(*RING),
        aperture=upstream("momentum_aperture/case.json"),
    output:
        case=cached("touschek/case.json"),


use rule step as lifetime_tables with:
    """Gather the lifetimes of all lattices and seeds."""
    input:
        cases=all_upstream("touschek/case.json"),
    output:
        summary=cached("lifetime_tables/summary.csv"),
        percentiles=cached("lifetime_tables/percentiles.csv"),
        points=cached("lifetime_tables/momentum_aperture.csv"),
        losses=cached("lifetime_tables/losses.csv"),
        audits=cached("lifetime_tables/audits.json"),


use rule step as lifetime_figures with:
    """Draw the figures of the lifetime page."""
    input:
        rings=all_upstream("ring/ring.json"),
        summary=upstream("lifetime_tables/summary.csv"),
        points=upstream("lifetime_tables/momentum_aperture.csv"),
        losses=upstream("lifetime_tables/losses.csv"),
    output:
        figures=directory(cached("lifetime_figures/figures")),
