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
        validation=cached("calibrate/validation.npy"),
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


use rule step as friend_tree with:
    """Write a tagged file as a ROOT friend tree."""
    input:
        tags=upstream("tag/tags.parquet"),
    output:
        tree=cached("friend_tree/tags.root"),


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


use rule step as importance with:
    """Measure what each variable is worth to one tagger."""
    input:
        dataset=upstream("ingest/dataset"),
        model=upstream("save_model/model.npz"),
    output:
        importance=cached("importance/importance.csv"),


use rule step as tagging_review with:
    """Gather the importances, slice the kept columns, and combine our taggers with others."""
    input:
        dataset=upstream("ingest/dataset"),
        predictions=all_upstream("calibrate/predictions.parquet"),
        validation=all_upstream("calibrate/validation.npy"),
        importance=all_upstream("importance/importance.csv"),
    output:
        importance=cached("tagging_review/importance.csv"),
        slices=cached("tagging_review/slices.csv"),
        combined=cached("tagging_review/combined.csv"),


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
        dataset=upstream("ingest/dataset"),
        importance=all_upstream("tagging_review/importance.csv"),
        slices=all_upstream("tagging_review/slices.csv"),
    output:
        figures=directory(cached("tagging_figures/figures")),


use rule step as simulation_targets with:
    """Set what the simulation gave beside Belle II's published figures."""
    input:
        counts=all_upstream("simulate/counts.json"),
        detector=given("detector"),
    output:
        targets=cached("simulation_targets/simulation.json"),
