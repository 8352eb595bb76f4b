"""The track tagger's networks, as a part of an ONNX graph.

It has every slot where `network` has only the tracks that exist, and it computes all the networks
at once. Arrays are [network, row, mode or landmark], with a row for each slot or each list.
"""

from typing import Any

import numpy as np

from quarkring.learn.track_names import RANKS
from quarkring.tagging.track_tagger.training import TrainedNetworks

FLOOR = -30.0  # of an overlap's exponent, as in the library


def traced_vote(xp: Any, trained: TrainedNetworks, features: Any) -> Any:
    count, first = len(trained.networks), trained.networks[0]

    def stacked(name: str) -> np.ndarray:
        return np.array([network.parameters[name] for network in trained.networks])

    def overlaps_of(states: Any, level: int) -> Any:
        """−Σ g²(x − c)² is linear in x and x². Its terms cancel, so it is taken in float64."""
        centre = stacked(f"centre/{level}").astype(float)
        gain = np.broadcast_to(
            np.exp(2 * stacked(f"sharpness/{level}").astype(float)), centre.shape
        )
        x = xp.astype(states, xp.float64)
        linear = np.concatenate([2 * gain * centre, -gain], axis=1)
        exponents = xp.matmul(xp.concat([x, x * x], axis=2), linear)
        constant = xp.asarray((gain * centre**2).sum(axis=1, keepdims=True))
        return xp.exp(xp.clip(xp.astype(exponents - constant, xp.float32), FLOOR, None))

    tracks, charge = trained.encoding.by_slot(xp, features)
    present = xp.reshape(xp.abs(charge), (1, -1, 1))
    states = xp.reshape(tracks, (1, -1, len(trained.encoding.quantities)))
    for level in range(1, first.depth):
        overlaps, matrix = overlaps_of(states, level - 1) * present, stacked(f"sums/{level}")
        landmarks, modes = matrix.shape[1] // 2, matrix.shape[2]
        sums = xp.sum(xp.reshape(overlaps, (count, -1, RANKS, landmarks)), axis=2)
        both_orders = np.concatenate([matrix, np.roll(matrix, landmarks, axis=1)], axis=2)
        of_lists = xp.matmul(xp.reshape(sums, (count, -1, 2 * landmarks)), both_orders)
        if level < first.depth - 1:
            own = xp.matmul(overlaps, stacked(f"overlaps/{level}"))
            own = own + xp.matmul(states, stacked(f"states/{level}"))
            of_lists = xp.reshape(own, (count, -1, RANKS, modes)) + xp.reshape(
                of_lists, (count, -1, 1, modes)
            )
        states = xp.reshape(of_lists, (count, -1, modes))
    each = xp.matmul(overlaps_of(states, first.depth - 1), stacked("readout")[..., None])
    pairs = xp.reshape(xp.sum(xp.astype(each, xp.float64), axis=0), (-1, 2))
    return xp.tanh(xp.matmul(pairs, np.array([[1.0], [-1.0 * first.symmetry]]) / (2 * count)))
