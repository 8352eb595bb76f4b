"""Put a trained and calibrated model in one file."""

from itertools import chain

from quarkring.learn.archive import read_archive
from quarkring.learn.calibration import Calibration
from quarkring.learn.dataset import Dataset
from quarkring.learn.input_summary import SAMPLE_ROWS, InputSummary
from quarkring.learn.saved_model import save_model
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    dataset = Dataset(job.input.dataset)
    save_model(
        job.output.model,
        job.settings,
        dataset.names,
        InputSummary.of(dataset.rows("train", 0, SAMPLE_ROWS).features, dataset.names),
        Calibration.from_state(read_archive(job.input.calibration)),
        chain.from_iterable(read_archive(path).items() for path in job.input.state),
    )
