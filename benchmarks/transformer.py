"""The track tagger against a tuned transformer, on the same events and quantities.

    ./run uv pip install torch
    OMP_NUM_THREADS=1 ./run python benchmarks/transformer.py

The transformer's settings are searched one at a time, by the loss on its early-stopping events. It
trains on events of either charge conjugation, its log-odds are the odd part, and as many networks
are averaged as `tracks` has. Times are CPU seconds, and leave out the search.
"""

import argparse
import copy
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from measure import print_table
from torch import nn
from tracks_common import defaults, fitted, simulated

from quarkring import TrackSets, tagging_efficiency
from quarkring.learn.calibration import Calibration
from quarkring.learn.dataset import Dataset
from quarkring.learn.early_stopping import held_out_rows
from quarkring.learn.metrics import summed_log_loss
from quarkring.tagging.efficiency import paired_difference

SEED, BATCH, HEADS = 16_180, 256, 4


@dataclass(frozen=True)
class Settings:
    width: int = 48
    blocks: int = 3
    learning_rate: float = 0.004
    weight_decay: float = 0.1
    epochs: int = 8


SEARCH: dict[str, Any] = {
    "weight_decay": [0.5],
    "learning_rate": [0.008],
    "blocks": [2],
    "width": [64],
    "epochs": [14],
}


class Transformer(nn.Module):
    """Each track is a token. The log-odds are a sum over the tokens, each times its charge."""

    def __init__(self, quantities: int, settings: Settings) -> None:
        super().__init__()
        width = settings.width
        self.embed = nn.Sequential(
            nn.Linear(1 + quantities, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        block = nn.TransformerEncoderLayer(
            width, HEADS, 2 * width, 0.0, "gelu", batch_first=True, norm_first=True
        )
        self.blocks = nn.ModuleList(copy.deepcopy(block) for _ in range(settings.blocks))
        self.readout = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))

    def forward(self, tracks: torch.Tensor) -> torch.Tensor:
        """`tracks` is [event, track, charge and quantities], without padding."""
        tokens = self.embed(tracks)
        for block in self.blocks:
            tokens = block(tokens)
        return (self.readout(tokens)[..., 0] * tracks[..., 0]).sum(dim=1)


class Events:
    """Grouped by their number of tracks, so that no time goes into padding."""

    def __init__(self, slots: np.ndarray, label: np.ndarray) -> None:
        table, self.label = slots.reshape(len(slots), 10, -1), label
        present = table[..., 0] != 0
        self.groups = []
        for count in np.unique(counts := present.sum(axis=1)):
            if count and len(rows := np.flatnonzero(counts == count)):
                tracks = table[rows][present[rows]].reshape(len(rows), count, -1)
                self.groups.append((rows, torch.from_numpy(tracks)))

    def batches(self, random: np.random.Generator) -> list[tuple[np.ndarray, torch.Tensor]]:
        parts = [
            (rows[part], tracks[part])
            for rows, tracks in self.groups
            for part in np.array_split(random.permutation(len(rows)), -(-len(rows) // BATCH))
        ]
        return [parts[index] for index in random.permutation(len(parts))]

    @torch.no_grad()
    def log_odds(self, network: Transformer) -> np.ndarray:
        found = np.zeros(len(self.label))
        for rows, tracks in self.batches(np.random.default_rng(0)):
            found[rows] = (
                network(tracks) - network(conjugated(tracks, -torch.ones(len(rows))))
            ) / 2
        return found

    def loss(self, network: Transformer) -> float:
        return summed_log_loss(self.label, 1 / len(self.label), self.log_odds(network))  # type: ignore[arg-type]


def conjugated(tracks: torch.Tensor, signs: torch.Tensor) -> torch.Tensor:
    return torch.cat([tracks[..., :1] * signs[:, None, None], tracks[..., 1:]], dim=2)


@dataclass(frozen=True)
class Trained:
    network: Transformer
    loss: float
    seconds: float


def train(settings: Settings, training: Events, held_out: Events, seed: int) -> Trained:
    """AdamW with one cycle of the rate. The network is that of its best epoch."""
    start, random = time.process_time(), np.random.default_rng(seed)
    torch.manual_seed(seed)
    network = Transformer(training.groups[0][1].shape[2] - 1, settings)
    optimiser = torch.optim.AdamW(
        network.parameters(), weight_decay=settings.weight_decay, fused=True
    )
    steps = settings.epochs * len(training.batches(random))
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, settings.learning_rate, steps, pct_start=0.1
    )
    label, best = torch.from_numpy(training.label.astype(np.float32)), (np.inf, network)
    for _ in range(settings.epochs):
        for rows, tracks in training.batches(random):
            signs = 2.0 * torch.randint(2, (len(rows),)) - 1
            margins = label[rows] * signs * network(conjugated(tracks, signs))
            optimiser.zero_grad()
            (nn.functional.softplus(-margins).sum() / BATCH).backward()
            optimiser.step()
            schedule.step()
        if (loss := held_out.loss(network)) < best[0]:
            best = loss, copy.deepcopy(network)
    return Trained(best[1], best[0], time.process_time() - start)


def compare(dataset: Dataset) -> None:
    events, rows = dataset.sizes["train"], dataset.rows("train")
    ours = defaults("tracks", events)
    sets, cut = TrackSets().fit(rows.features), events - held_out_rows(events, "auto")
    slots = sets.transform(rows.features)
    training, held_out = (
        Events(slots[:cut], rows.label[:cut]),
        Events(slots[cut:], rows.label[cut:]),
    )

    settings = Settings()
    best = train(settings, training, held_out, 0)
    tried = [[settings, f"{best.loss:.4f}", f"{best.seconds:.0f} s"]]
    for key, values in SEARCH.items():
        for value in values:
            found = train(other := replace(settings, **{key: value}), training, held_out, 0)
            tried.append([other, f"{found.loss:.4f}", f"{found.seconds:.0f} s"])
            settings, best = (other, found) if found.loss < best.loss else (settings, best)
    print_table(["settings", "loss", "training"], tried)
    members = [best, *(train(settings, training, held_out, k) for k in range(1, ours["members"]))]

    def their_vote(features: np.ndarray) -> np.ndarray:
        seen = Events(sets.transform(features), np.zeros(len(features)))
        return np.tanh(np.mean([seen.log_odds(each.network) for each in members], axis=0) / 2)

    fitted(ours | {"events": 1000, "epochs": 1}, dataset)  # compiles
    tracks, validation, test = (
        fitted(ours, dataset),
        dataset.rows("validation"),
        dataset.rows("test"),
    )
    qr = [
        Calibration.fit(vote(validation.features), validation.label, odd=True)(vote(test.features))
        for vote in (tracks.vote, their_vote)
    ]
    scores = [f"{100 * tagging_efficiency(test.label, each).value:.2f}" for each in qr]
    lead, error = paired_difference(test.label, *qr)
    times = [f"{seconds:.0f} s" for seconds in (tracks.seconds, sum(m.seconds for m in members))]
    print_table(
        ["events", "tracks, %", "transformer, %", "lead", "training", "that of the transformer"],
        [[f"{events:,}", *scores, f"{100 * lead:+.2f} ± {100 * error:.2f}", *times]],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=100_000, help="to train on")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(simulated(Path(folder), SEED, train=given.events, validation=30_000, test=150_000))


if __name__ == "__main__":
    main()
