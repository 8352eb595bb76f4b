# Tagging: from events to datasets, and from votes to calibrated taggers and their efficiency.


use rule step as simulate with:
    """Decay B mesons with Pythia and pass them through the parametrised detector."""
    input:
        detector=given("detector"),
    output:
        events=cached("simulate/events.parquet"),
        counts=cached("simulate/counts.json"),


use rule step as ingest with:
    """Read event files into a dataset, accounting for every row."""
    input:
        simulated=all_upstream("simulate/events.parquet"),
        events=given("events"),
        test_events=given("test_events"),
    output:
        dataset=directory(cached("ingest/dataset")),


use rule step as calibrate with:
    """Calibrate a model's vote on validation events, and tag the test events."""
    input:
        dataset=upstream("ingest/dataset"),
        votes=all_upstream(*VOTES),
        audits=all_upstream("audit/audit.json"),
    output:
        calibration=cached("calibrate/calibration.npz"),
        state=cached("calibrate/state.npz"),
        predictions=cached("calibrate/predictions.parquet"),


use rule step as save_model with:
    """Put a trained and calibrated model in one file."""
    input:
        dataset=upstream("ingest/dataset"),
        state=all_upstream(*STATE),
        calibration=upstream("calibrate/calibration.npz"),
    output:
        model=cached("save_model/model.npz"),


use rule step as tag with:
    """Tag every row of a file with a saved model."""
    input:
        trained_model=steps.published_model,
        saved_model=given("saved_model"),
        events=given("events"),
    output:
        tags=cached("tag/tags.parquet"),


use rule step as tagging_curve with:
    """Measure an ensemble's ε_eff at each number of members and generations."""
    input:
        dataset=upstream("ingest/dataset"),
        votes=all_upstream(*VOTES),
    output:
        curve=cached("tagging_curve/curve.csv"),


use rule step as tagging_efficiency with:
    """Measure each tagger's ε_eff, in total and by bin, and compare the taggers in pairs."""
    input:
        dataset=upstream("ingest/dataset"),
        predictions=all_upstream("calibrate/predictions.parquet"),
    output:
        summary=cached("tagging_efficiency/summary.csv"),
        bins=cached("tagging_efficiency/bins.csv"),
        differences=cached("tagging_efficiency/differences.csv"),


use rule step as kernel_reports with:
    """Describe each ensemble's kernel: its scale, concentration, spectrum and alignment."""
    input:
        dataset=upstream("ingest/dataset"),
        state=all_upstream(*STATE),
    output:
        kernels=cached("kernel_reports/kernels.csv"),
        spectra=cached("kernel_reports/spectra.csv"),
        scales=cached("kernel_reports/scales.csv"),


use rule step as tagging_figures with:
    """Draw the figures of the tagging page."""
    input:
        summary=upstream("tagging_efficiency/summary.csv"),
        bins=upstream("tagging_efficiency/bins.csv"),
        predictions=all_upstream("calibrate/predictions.parquet"),
        curves=all_upstream("tagging_curve/curve.csv"),
        spectra=all_upstream("kernel_reports/spectra.csv"),
    output:
        figures=directory(cached("tagging_figures/figures")),


use rule step as simulation_targets with:
    """Set what the simulation gave beside Belle II's published figures."""
    input:
        counts=all_upstream("simulate/counts.json"),
        detector=given("detector"),
    output:
        targets=cached("simulation_targets/simulation.json"),
