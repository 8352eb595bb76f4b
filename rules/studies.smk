# Studies: the papers' figures and tables, from models that the shared rules train.


use rule step as scan with:
    """Measure and draw the points of one scan."""
    input:
        datasets=all_upstream(*DATASET),
        votes=all_upstream(*VOTES),
        seconds=all_upstream("train/seconds.json", "predict/seconds.json", "fit/seconds.json"),
        particles=all_upstream("particles/particles.parquet"),
        audits=all_upstream("audit/audit.json"),
    output:
        table=cached("scan/scan.csv"),
        png=cached("scan/scan.png"),
        pdf=cached("scan/scan.pdf"),
        points=cached("scan/points.npz"),


use rule step as binning with:
    """Measure and draw how an ensemble's vote falls into bins of r."""
    input:
        dataset=upstream("ingest/dataset"),
        votes=all_upstream(*VOTES),
        audits=all_upstream("audit/audit.json"),
    output:
        table=cached("binning/binning.csv"),
        png=cached("binning/binning.png"),
        pdf=cached("binning/binning.pdf"),
        by_bin=cached("binning/dilution.csv"),
        dilution_png=cached("binning/dilution.png"),
        dilution_pdf=cached("binning/dilution.pdf"),
        points=cached("binning/points.npz"),


use rule step as wigner with:
    """Draw the Wigner functions of a displaced and a squeezed state."""
    output:
        table=cached("wigner/wigner.csv"),
        png=cached("wigner/wigner.png"),
        pdf=cached("wigner/wigner.pdf"),


use rule step as ghz with:
    """Count the outcomes of a GHZ circuit, ideal and with a device's noise."""
    output:
        table=cached("ghz/ghz.csv"),
        png=cached("ghz/ghz.png"),
        pdf=cached("ghz/ghz.pdf"),


use rule step as circuits with:
    """Draw a model's circuit, and list its gates."""
    input:
        state=upstream(*STATE),
    output:
        table=cached("circuits/circuit.csv"),
        png=cached("circuits/circuit.png"),
        pdf=cached("circuits/circuit.pdf"),


use rule step as claims with:
    """Check each claim of the papers against the measured points."""
    input:
        points=all_upstream("scan/points.npz", "binning/points.npz"),
    output:
        table=cached("claims/claims.csv"),
