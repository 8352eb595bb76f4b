"""Write a tagged file as a ROOT friend tree."""

from quarkring.tagging.apply import write_friend_tree
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    write_friend_tree(job.input.tags, job.output.tree, job.settings["bins"])
