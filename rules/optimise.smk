# Optimise: the strengths and tunes that give a ring its largest aperture.


use rule step as optimisation with:
    """Search the knobs of a lattice, and measure the start and the finalists again."""
    input:
        ring=upstream("ring/ring.json"),
    output:
        ring=cached("optimisation/ring.json"),
        mat=cached("optimisation/ring.mat"),
        lattices=directory(cached("optimisation/finalists")),
        summary=cached("optimisation/summary.csv"),
        strengths=cached("optimisation/strengths.csv"),
        history=cached("optimisation/history.csv"),
        finalists=cached("optimisation/finalists.csv"),
        apertures=cached("optimisation/apertures.csv"),
        points=cached("optimisation/points.csv"),
        outcome=cached("optimisation/outcome.json"),
    threads: steps.tracking_threads


use rule step as optimisation_figures with:
    """Draw the figures of the optimisation's page."""
    input:
        history=upstream("optimisation/history.csv"),
        finalists=upstream("optimisation/finalists.csv"),
        apertures=upstream("optimisation/apertures.csv"),
        points=upstream("optimisation/points.csv"),
    output:
        figures=directory(cached("optimisation_figures/figures")),
