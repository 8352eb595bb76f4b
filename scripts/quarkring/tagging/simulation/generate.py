"""The fast simulation of tag-side B decays, written as Belle II's DeepFlavorTagger files are."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from quarkring.errors import UserError
from quarkring.learn.track_names import RANKS
from quarkring.tagging.events.layouts import DEEP_FLAVOR_TAGGER
from quarkring.tagging.simulation import validation
from quarkring.tagging.simulation.detector import CDC, PXD, SVD, ReconstructedTracks, reconstruct
from quarkring.tagging.simulation.parameters import load_detector
from quarkring.tagging.simulation.particles import boost, on_shell
from quarkring.tagging.species import ELECTRON, KAON, MASSES, MUON, PION, PROTON

BLOCK = 20_000  # events in memory at once
EVENT_NUMBERS_PER_CHUNK = 10**9
# Experiments count down from here with the seed. basf2's are never negative, and −1 is "unknown".
FIRST_EXPERIMENT = -1000


def simulate(
    events_path: str | Path,
    counts_path: str | Path,
    *,
    detector: str | Path,
    seed: int,
    chunk: int,
    events: int,
) -> None:
    """Write one chunk of events as Parquet, and its truth-level counts as JSON.

    The arguments and the detector file fix the events. Chunks are independent of each other.
    """
    # Imported here so that a report does not need Pythia.
    from quarkring.tagging.simulation.decays import LARGEST_SEED, BDecays

    if events < 1 or seed < 0 or chunk < 0:
        raise UserError(
            "A simulation needs at least one event, and a seed and chunk of 0 or more; "
            f"it was given events={events}, seed={seed}, chunk={chunk}."
        )
    parameters = load_detector(detector)
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(chunk,)))
    # Counting on from one draw, unlike a draw for each chunk, never gives two chunks one stream.
    first_seed = int(np.random.default_rng(seed).integers(LARGEST_SEED))
    decays = BDecays(parameters.beams, seed=1 + (first_seed + chunk) % LARGEST_SEED)

    schema = pa.schema(
        [(name, pa.float32()) for name in (*DEEP_FLAVOR_TAGGER.feature_names, "qrCombined")]
        + [(name, pa.int64()) for name in ("__experiment__", "__run__", "__event__")]
        + [("__weight__", pa.float32())]
    )
    counts = []
    with pq.ParquetWriter(events_path, schema, use_dictionary=False, compression="zstd") as writer:
        for first in range(0, events, BLOCK):
            size = min(BLOCK, events - first)
            flavour = rng.choice([-1, 1], size)
            particles = decays.generate(flavour, rng)
            tracks = reconstruct(particles, size, parameters, rng)
            counts.append(validation.count(particles, tracks, size, parameters))
            columns = [
                *features(tracks, size, parameters.beams.boost).T,
                flavour,
                np.full(size, FIRST_EXPERIMENT - seed),
                np.full(size, chunk),
                chunk * EVENT_NUMBERS_PER_CHUNK + first + np.arange(size),
                np.ones(size),
            ]
            writer.write_table(pa.table(columns, schema=schema))
    total = {name: value.tolist() for name, value in validation.add(counts).items()}
    Path(counts_path).write_text(json.dumps(total) + "\n")


def features(tracks: ReconstructedTracks, events: int, beta_gamma: float) -> np.ndarray:
    """[events, 130] in canonical order, NaN where an event has no such track."""
    fitted = tracks.fitted
    # basf2 holds these tracks in pi+ lists, so it boosts every one with the pion's mass.
    px, py, pz, _ = boost(
        on_shell(fitted.momentum(), MASSES[PION]), np.array([0, 0, -beta_gamma])
    ).T
    p = np.sqrt(px**2 + py**2 + pz**2)
    values = {
        "useCMSFrame(p)": p,
        "useCMSFrame(cosTheta)": pz / p,
        "useCMSFrame(phi)": np.arctan2(py, px),
        "kaonID": tracks.ids[:, KAON],
        "electronID": tracks.ids[:, ELECTRON],
        "muonID": tracks.ids[:, MUON],
        "protonID": tracks.ids[:, PROTON],
        "nCDCHits": tracks.hits[:, CDC],
        "nPXDHits": tracks.hits[:, PXD],
        "nSVDHits": tracks.hits[:, SVD],
        "dz": fitted.z0,
        "dr": np.abs(fitted.d0),
        "chiProb": tracks.chi_prob,
    }
    variables = np.column_stack([values[name] for name in DEEP_FLAVOR_TAGGER.variables])

    particle_list = 2 * fitted.event + (fitted.charge < 0)
    order = np.lexsort((-fitted.p, particle_list))
    particle_list = particle_list[order]
    rank = np.arange(len(order)) - np.searchsorted(particle_list, particle_list)
    kept = rank < RANKS
    table = np.full((2 * events, variables.shape[1], RANKS), np.nan, np.float32)
    table[particle_list[kept], :, rank[kept]] = variables[order[kept]]
    return table.reshape(events, -1)


def compare_with_targets(counts_paths: Iterable[str | Path], detector: str | Path) -> pd.DataFrame:
    """Belle II's figures beside those measured on the chunks, as text for display."""
    counts = validation.add(json.loads(Path(path).read_text()) for path in counts_paths)
    if not counts:
        raise UserError("There are no simulated chunks to compare with the targets.")
    rows = validation.comparison(counts, load_detector(detector).targets)
    return pd.DataFrame(rows, columns=["quantity", "target", "simulated"])


def not_modelled(detector: str | Path) -> list[str]:
    return load_detector(detector).not_modelled
