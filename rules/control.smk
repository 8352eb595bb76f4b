# Control: each tagger measured on flavour-specific B decays, as it would be on data.

CONTROL_TABLES = "summary", "bins", "covariance", "asymmetry", "comparison"


use rule step as signal_side with:
    """Give simulated tag sides a signal B, with mixing, a resolution and background."""
    input:
        events=all_upstream("simulate/events.parquet"),
    output:
        events=cached("signal_side/events.parquet"),


use rule step as control_rows with:
    """Read the rows of the control sample that pass its cut."""
    input:
        dataset=upstream("ingest/dataset"),
        simulated=all_upstream("signal_side/events.parquet"),
        events=given("events"),
    output:
        features=cached("control_rows/features.f32"),
        rows=cached("control_rows/rows.parquet"),
        counts=cached("control_rows/counts.json"),


use rule step as tag_control with:
    """Tag the control sample with one model."""
    input:
        model=upstream("save_model/model.npz"),
        features=upstream("control_rows/features.f32"),
    output:
        qr=cached("tag_control/qr.npy"),


use rule step as control_fit with:
    """Fit each tagger to the control sample, and compare that sample with the simulation."""
    input:
        dataset=upstream("ingest/dataset"),
        features=upstream("control_rows/features.f32"),
        rows=upstream("control_rows/rows.parquet"),
        tags=all_upstream("tag_control/qr.npy"),
        predictions=all_upstream("calibrate/predictions.parquet"),
    output:
        **{name: cached(f"control_fit/{name}.csv") for name in CONTROL_TABLES},


use rule step as control_figures with:
    """Draw the figures of the control sample."""
    input:
        **{name: upstream(f"control_fit/{name}.csv") for name in CONTROL_TABLES},
    output:
        figures=directory(cached("control_figures/figures")),
