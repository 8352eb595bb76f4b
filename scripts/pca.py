"""Fit the scaling and principal components that a model's kernel sees."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from quarkring.learn.archive import write_archive
from quarkring.learn.dataset import Dataset
from quarkring.learn.ensemble.scale import auto_scale
from quarkring.learn.preprocessing import FIT_ROWS, Preprocessing
from quarkring.registry import kernel_module, make_kernel
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    features = Dataset(snakemake.input.dataset).rows("train", 0, FIT_ROWS).features
    projection, scale = Preprocessing.standard(features, settings["pca"]), settings["scale"]
    rows, own = projection(features), {}
    if "source" in settings:
        own["circuit"] = kernel_module(settings["kernel"]).build(settings["source"], rows.shape[1])
    if scale == "auto":
        scale = auto_scale(make_kernel(settings["kernel"], own), rows, settings["median"])
    print(f"The input scale is {scale}.")
    arrays = replace(projection, scale=np.array(scale)).state() | own
    write_archive(snakemake.output.projection, arrays.items())
