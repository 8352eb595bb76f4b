"""Measure an ensemble's ε_eff at each number of members and generations."""

from quarkring.learn.dataset import Dataset
from quarkring.learn.votes import running_votes
from quarkring.report.tables import write_table
from quarkring.tagging.scores import curve
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    votes = running_votes(job.input.votes, "test")
    table = curve(Dataset(job.input.dataset), votes, job.settings["bins"])
    write_table(job.output.curve, table)
