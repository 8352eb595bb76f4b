# Aperture: from a lattice to tracked particles and datasets, and from votes to boundaries.


use rule step as ring with:
    """Load a lattice file as one full turn, and find its optics."""
    input:
        lattice=given("lattice"),
        called=given("called"),
    output:
        ring=cached("ring/ring.json"),
        optics=cached("ring/optics.json"),
        loaded=cached("ring/loaded.json"),


use rule step as launch with:
    """Place the study's particles so that about half will survive, and audit the tracker."""
    input:
        ring=upstream("ring/ring.json"),
    output:
        launched=cached("launch/launched.parquet"),
        checks=cached("launch/checks.json"),


use rule step as track with:
    """Track a share of the particles."""
    input:
        ring=upstream("ring/ring.json"),
        launched=upstream("launch/launched.parquet"),
    output:
        tracked=cached("track/tracked.parquet"),


use rule step as particles with:
    """Gather the tracked particles in one table."""
    input:
        tracks=all_upstream("track/tracked.parquet"),
    output:
        particles=cached("particles/particles.parquet"),


use rule step as dataset with:
    """Make one of the three datasets from the tracked particles."""
    input:
        particles=upstream("particles/particles.parquet"),
    output:
        dataset=directory(cached("dataset/dataset")),


use rule step as aperture_accuracy with:
    """Measure each model's accuracy, and the boundary that it draws."""
    input:
        particles=upstream("particles/particles.parquet"),
        datasets=all_upstream("dataset/dataset"),
        votes=all_upstream(*VOTES),
        audits=all_upstream("audit/audit.json"),
    output:
        summary=cached("aperture_accuracy/summary.csv"),
        predictions=cached("aperture_accuracy/predictions.parquet"),
        boundaries=cached("aperture_accuracy/boundaries.csv"),


use rule step as aperture_figures with:
    """Draw the figures of the aperture page."""
    input:
        ring=upstream("ring/ring.json"),
        particles=upstream("particles/particles.parquet"),
        summary=upstream("aperture_accuracy/summary.csv"),
        predictions=upstream("aperture_accuracy/predictions.parquet"),
        boundaries=upstream("aperture_accuracy/boundaries.csv"),
    output:
        figures=directory(cached("aperture_figures/figures")),
