"""Draw the figures of the control sample."""

from quarkring.report.style import colours, showing
from quarkring.report.tables import read_table
from quarkring.tagging.control import plots
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    folder, source = job.output.figures, job.settings["source"]
    folder.mkdir()
    summary, bins, asymmetry, comparison = (
        read_table(getattr(job.input, name))
        for name in ("summary", "bins", "asymmetry", "comparison")
    )
    colour = colours(summary["model"].tolist())
    with showing(f"Control sample: {source}"):
        plots.plot_dilutions(folder / "dilution.png", bins, colour)
        for number, model in enumerate(summary["model"], 1):
            if len(own := asymmetry[asymmetry["model"] == model]):
                path = folder / f"mixing_{number}.png"
                plots.plot_mixing(path, own, bins[bins["model"] == model], colour[model])
    with showing(f"Control sample: {source}. Test events: simulation"):
        plots.plot_efficiencies(folder / "control_scores.png", summary)
        for kind, label in (("qr", "qr"), ("input", "")):
            path = folder / f"control_{kind}.png"
            plots.plot_comparison(path, comparison[comparison["kind"] == kind], label)
