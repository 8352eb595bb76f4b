# Frequency maps: the tunes of particles over x and y and over x and δ, and how far they drift.


use rule step as frequency_analysis with:
    """Find the tunes over the maps of one lattice."""
    input:
        ring=upstream(*RING),
        correction=all_upstream("error_seed/case.json"),
    output:
        case=cached("frequency_analysis/case.json"),
    threads: steps.tracking_threads


use rule step as frequency_tables with:
    """Gather the tunes of all lattices."""
    input:
        cases=all_upstream("frequency_analysis/case.json"),
    output:
        summary=cached("frequency_tables/summary.csv"),
        tunes=cached("frequency_tables/tunes.parquet"),
        audits=cached("frequency_tables/audits.json"),


use rule step as frequency_figures with:
    """Draw the frequency maps."""
    input:
        tunes=upstream("frequency_tables/tunes.parquet"),
    output:
        figures=directory(cached("frequency_figures/figures")),
