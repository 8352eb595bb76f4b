"""Draw a model's circuit, and list its gates."""

from quarkring import registry
from quarkring.learn.archive import read_archive
from quarkring.report.style import colours
from quarkring.report.tables import write_table
from quarkring.studies.circuits import gate_table, plot_circuit
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    name, model = job.settings["name"], job.settings["model"]
    drawing = registry.load(model["type"], "drawing")
    circuit, size = drawing.model_circuit(model, read_archive(job.input.state))
    write_table(job.output.table, gate_table(circuit))
    plot_circuit(job.output.png, circuit, f"{name}: {size}", colours(job.settings["models"])[name])
