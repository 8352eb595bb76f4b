"""Draw each model's circuit, and list its gates."""

from typing import TYPE_CHECKING

from quarkring.learn.archive import read_archive
from quarkring.report.style import colours
from quarkring.report.tables import write_table
from quarkring.studies.circuits import gate_table, model_circuit, plot_circuit
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    made = snakemake.output
    for each, table, figure in zip(settings, made.tables, made.pngs, strict=True):
        gates, wires, size = model_circuit(each["settings"], read_archive(each["arrays"]))
        write_table(table, gate_table(gates))
        colour = colours(each["models"])[each["model"]]
        plot_circuit(figure, gates, wires, f"{each['model']}: {size}", colour)
