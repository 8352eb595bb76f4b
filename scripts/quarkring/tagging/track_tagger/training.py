"""Training the track tagger: a few networks, each by Adam, stopped by the loss of their mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from quarkring.errors import UserError
from quarkring.fast.threads import parallel_map, slices
from quarkring.learn.archive import Arrays, Subarchive
from quarkring.learn.early_stopping import EarlyStopping
from quarkring.learn.metrics import summed_log_loss
from quarkring.learn.preprocessing import FIT_ROWS
from quarkring.memory import check_fits
from quarkring.progress import progress
from quarkring.quantum.adam import adam
from quarkring.tagging.track_tagger.encoding import TrackEncoding, Tracks
from quarkring.tagging.track_tagger.network import Network, initial_sharpness
from quarkring.tagging.track_tagger.spec import TracksSpec
from quarkring.tagging.track_tagger.stream import EncodedEvents, RowSource, Stream

PIECE = 1024  # events that are tagged together, whose overlaps fit in the processor's cache
FEWEST_STEPS = 200  # in an epoch; a small sample gets smaller batches
SMALLEST_BATCH = 16
WARM_UP = 0.03  # of the steps
AVERAGED_EPOCHS = 0.25  # the memory of the running mean of the parameters
# For each kind of parameter: its share of the learning rate, and its decay in an epoch at the full
# rate. Set by the epoch, decay holds a model more firmly the fewer events it has.
LEARNING_RATES = {"centre": (1.0, 0.0), "sharpness": (2.0, 0.3), "readout": (1.0, 0.4)}
LINEAR_MAP_RATE = (0.5, 0.4)


@dataclass(frozen=True)
class TrainedNetworks:
    encoding: TrackEncoding
    networks: Sequence[Network]
    losses: np.ndarray  # on validation events, after each epoch

    def decision_function(self, features: np.ndarray) -> np.ndarray:
        """2·P(B⁰) − 1."""
        pieces = [features[part] for part in slices(len(features), PIECE)]
        log_odds = parallel_map(lambda rows: _log_odds(self.networks, self.encoding(rows)), pieces)
        return np.tanh(np.concatenate(log_odds) / 2)

    def state(self) -> dict[str, np.ndarray]:
        stacked = {
            f"network/{name}": np.array([network.parameters[name] for network in self.networks])
            for name in self.networks[0].parameters
        }
        return self.encoding.state() | stacked | {"loss_curve": self.losses}

    @classmethod
    def from_state(cls, symmetry: bool, engine: str, names: Sequence[str], state: Arrays) -> Self:
        stacked = dict(Subarchive(state, "network"))
        networks = [
            Network(dict(zip(stacked, member, strict=True)), symmetry, engine)
            for member in zip(*stacked.values(), strict=True)
        ]
        return cls(TrackEncoding.from_state(names, state), networks, state["loss_curve"])


def train(
    settings: TracksSpec,
    engine: str,
    names: Sequence[str],
    training: RowSource,
    validation: RowSource,
    seed: int,
) -> TrainedNetworks:
    """The networks of the epoch with the lowest validation loss."""
    check_fits(
        settings.network_bytes(training.count), "The networks", "lower landmarks, modes or members"
    )
    rng, sample = np.random.default_rng(seed), training.read(0, min(FIT_ROWS, training.count))
    encoding = TrackEncoding.fit(names, sample.features, settings.context, not settings.symmetry)
    batch = min(settings.batch, max(training.count // FEWEST_STEPS, SMALLEST_BATCH))
    stream = Stream(training, encoding, batch * sample.weight.mean())
    held_out = Stream(validation, encoding, sample.weight.mean())
    start = partial(
        _Member, settings, engine, encoding(sample.features), batch, stream.batch_count(batch)
    )
    members: list[_Member] = parallel_map(start, rng.spawn(settings.members))

    stopping = EarlyStopping(settings.patience)
    with progress(what="training", unit="events", total=settings.epochs * training.count) as bar:
        for _ in range(settings.epochs):
            for block in stream.blocks(rng):
                parallel_map(partial(_Member.learn, block=block), members)
                bar.update(len(block))
            networks = [member.averaged() for member in members]
            if not np.isfinite(loss := _loss(networks, held_out)):
                raise UserError(
                    f"Training diverged with learning_rate {settings.learning_rate:g}; lower it."
                )
            if stopping.should_stop(loss, networks):
                break
    return TrainedNetworks(encoding, stopping.best, np.array(stopping.losses))


def _log_odds(networks: Sequence[Network], tracks: Tracks) -> np.ndarray:
    mean = np.mean([network.log_odds(tracks) for network in networks], axis=0, dtype=float)
    return tracks.zero_where_empty(mean) if networks[0].symmetry else mean


def _loss(networks: Sequence[Network], stream: Stream) -> float:
    def summed(events: EncodedEvents) -> float:
        return summed_log_loss(events.label, events.weight, _log_odds(networks, events.tracks))

    loss = weight = 0.0
    for block in stream.blocks():
        loss += sum(parallel_map(summed, list(block.batches(PIECE, np.arange(len(block))))))
        weight += block.weight.sum(dtype=float)
    return loss / weight


class _Member:
    """One network in training, at a rate that rises and then falls linearly to 0."""

    def __init__(
        self,
        settings: TracksSpec,
        engine: str,
        sample: Tracks,
        batch: int,
        steps_per_epoch: int,
        rng: np.random.Generator,
    ) -> None:
        self.settings, self.batch, self.per_epoch, self.rng = settings, batch, steps_per_epoch, rng
        ideas = {"squeezing": settings.squeezing, "symmetry": settings.symmetry}
        network = Network.start(sample, tuple(settings.landmarks), settings.modes, rng, **ideas)
        self.network, self.steps = replace(network, engine=engine), 0
        named = network.parameters.items()
        self.moments = {name: np.zeros((2, values.size), np.float32) for name, values in named}
        self.mean = {name: values.copy() for name, values in named}

    def learn(self, block: EncodedEvents) -> None:
        share, width = self.settings.dropout, self.settings.landmarks[-2]
        for events in block.batches(self.batch, self.rng.permutation(len(block))):
            kept = self.rng.random((len(events), width), np.float32) >= share
            # Both charges of an event lose the same sums, so that its symmetry is kept.
            kept = np.repeat(kept / np.float32(1 - share), 2, axis=0)
            self._step(self.network.gradient(events.tracks, events.slope, kept))

    def averaged(self) -> Network:
        """The running mean, whose loss is smooth enough to stop by."""
        means = {name: values.copy() for name, values in self.mean.items()}
        return replace(self.network, parameters=means)

    def _step(self, gradient: dict[str, np.ndarray]) -> None:
        self.steps += 1
        done = (self.steps - 0.5) / (self.settings.epochs * self.per_epoch)
        rate = min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
        for name, values in self.network.parameters.items():
            kind, _, level = name.partition("/")
            share, decay = LEARNING_RATES.get(kind, LINEAR_MAP_RATE)
            adam(
                values.reshape(-1),
                gradient[name].ravel(),
                self.moments[name],
                self.steps,
                rate * share * self.settings.learning_rate,
                rate * decay / self.per_epoch,
                initial_sharpness(int(level), len(values)) if kind == "sharpness" else 0.0,
            )
            self.mean[name] += (values - self.mean[name]) / (1 + AVERAGED_EPOCHS * self.per_epoch)
