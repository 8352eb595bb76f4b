"""Where the edge may lie, given how long the particles tracked so far have lived.

A hidden Markov model along the rays. A ray's state is its edge, which is the step of its first
outside loss, and the kind of shore beyond that edge, which says how long particles live there.
Lengths are in steps of the grid, about 1% of the range.
"""

import numpy as np
from scipy.special import expit

from quarkring.aperture.acceptance.grid import Grid

# Beyond the edge, ln(lifetime) / ln(turns) is logistic, with a median that falls from `near` to
# `far` over `width`. Rounded from a maximum-likelihood fit to dense scans of real rings.
SHORES = np.array(
    [  # near, far, width, spread
        [0.30, 0.25, 3.0, 0.04],  # a cliff
        [0.60, 0.25, 2.0, 0.06],
        [0.70, 0.40, 4.0, 0.07],
        [1.05, 0.25, 4.0, 0.10],
        [0.90, 0.00, 32.0, 0.10],
        [1.00, 0.65, 55.0, 0.14],  # a wide chaotic band
    ]
)
STRAY = 0.03  # share of lifetimes beyond the edge that follow no shore
INNER_LOSS = 0.003  # chance of a loss inside the edge, on a thin resonance line
# Neighbours on a ray are far from independent: each survival counts by this power, and the
# unlikeliest of them makes up the rest.
INDEPENDENCE = 0.65
TRUST = 0.7  # power of the classifier's odds, for the same reason

# From one ray to the next, where there are 49 in the half plane:
REFERENCE_RAYS = 49
DRIFT = 1.8  # the usual change of the edge
JUMP, JUMP_CHANCE = 8.0, 0.04  # and that at the mouth of a channel
SAME_SHORE = 0.75
FLOOR = np.float32(1e-5)  # no observation is impossible


def checkpoints(turns: int) -> np.ndarray:
    """The ages at which a particle is looked at: 0, and then doubling up to `turns`."""
    halvings = np.arange(int(np.log2(turns)) + 2)
    return np.unique(np.append(np.round(turns / 2.0**halvings), 0)).astype(int)


def spacing(grid: Grid) -> float:
    """How many times further apart the grid's rays are than the reference's."""
    return (REFERENCE_RAYS - 1) / (grid.rays - 1)


class EdgePosterior:
    """`states` is the probability of each [ray, shore, edge], and `edges` of each [ray, edge].

    An edge of `grid.steps` is beyond the rim. `first_loss` is each ray's innermost, as a step.
    """

    def __init__(self, grid: Grid, turns: int) -> None:
        self.grid, self.ages = grid, checkpoints(turns)
        rays, steps = grid.shape
        self.first_loss = np.full(rays, steps)
        self._alive = _survival(self.ages, steps)
        self._moves, self._changes = _transitions(steps, spacing(grid))
        self._evidence = np.ones((rays, len(SHORES), steps + 1))
        self._luck = np.ones(self._evidence.shape, np.float32)  # of the unlikeliest survival
        self._infer()

    def learn(self, rays: np.ndarray, age: np.ndarray, lost: np.ndarray, odds: np.ndarray) -> None:
        """Take in all that is now known of the given rays.

        Only a ray's innermost loss and the living particles within it count, since what lies
        further out says little of the edge and much the same thing many times over. `odds` is the
        factor by which each trajectory speaks for survival to the end.
        """
        for ray in rays:
            passed = np.searchsorted(self.ages, age[ray], "right") - 1
            first = self.first_loss[ray] = np.append(lost[ray], True).argmax()
            steps = np.flatnonzero(age[ray, :first])
            now = self._alive[passed[steps], steps] + FLOOR
            lasting = self._alive[-1, steps] / now
            looks = lasting + (1 - lasting) / odds[ray, steps, None, None]
            self._luck[ray] = now.min(axis=0, initial=1)
            log = (INDEPENDENCE * np.log(now) + TRUST * np.log(looks)).sum(axis=0)
            log += (1 - INDEPENDENCE) * np.log(self._luck[ray])
            if first < self.grid.steps:
                before, after = self._alive[passed[first] : passed[first] + 2, first]
                log += np.log(before - after + 10 * FLOOR)
            self._evidence[ray] = np.exp(np.maximum(log - log.max(), -60))
        self._infer()

    def quantile(self, share: float) -> np.ndarray:
        return (self.edges.cumsum(axis=1)[:, :-1] < share).sum(axis=1)

    def deviation(self, edge: np.ndarray, power: int) -> np.ndarray:
        """On each ray, the expected distance of the true edge from `edge`, to the given power."""
        distance = np.abs(np.arange(self.grid.steps + 1) - edge[:, None])
        return (self.edges * distance**power).sum(axis=1)

    def prospects(
        self, ray: int, steps: np.ndarray, ages: np.ndarray, horizons: np.ndarray, shift: np.ndarray
    ) -> np.ndarray:
        """[particle, horizon, 2], for particles now alive on a ray: the chance of reaching each of
        those checkpoints, and the covariance of that with `shift`, a centred function of the edge.
        """
        likely = np.flatnonzero(self.edges[ray] > 1e-4)
        span = slice(likely[0], likely[-1] + 1)
        alive, luck = self._alive[..., span], self._luck[ray, :, span]
        now = alive[np.searchsorted(self.ages, ages), steps, None] + FLOOR
        then = alive[horizons, steps[:, None]]
        chances = np.minimum(then, luck) * ((1 - INDEPENDENCE) / luck)
        chances += np.minimum(then, now) * (INDEPENDENCE / now)
        states = self.states[ray, :, span]
        moments = np.stack([states.ravel(), (states * shift[span]).ravel()], axis=1)
        return chances.reshape(len(steps), len(horizons), -1) @ moments

    def _infer(self) -> None:
        """The forward-backward algorithm. On a full circle it runs a way past the seam."""
        rays = len(self._evidence)
        overlap = max(rays // 8, 1) if self.grid.full_circle else 0
        order = np.arange(-overlap, rays + overlap) % rays
        evidence = self._evidence[order]
        states = evidence.copy()
        for way, changes in ((1, self._changes.T), (-1, self._changes)):
            message = np.ones_like(evidence[0])
            for state, seen in zip(states[::way], evidence[::way], strict=True):
                state *= message
                message = changes @ (message * seen) @ self._moves
                message /= message.sum()
        states = states[overlap : overlap + rays]
        states /= states.sum(axis=(1, 2), keepdims=True)
        # Subnormal numbers would slow all later arithmetic many times.
        self.states = np.where(states > 1e-12, states, 0).astype(np.float32)
        self.edges = states.sum(axis=1)


def _survival(ages: np.ndarray, steps: int) -> np.ndarray:
    """[checkpoint, step, shore, edge]: the chance that a particle lives to that age."""
    depth = np.arange(-steps, steps)
    near, far, width, spread = SHORES.T[:, :, None]
    median = far + (near - far) * np.exp(-np.maximum(depth, 0) / width)
    lived = (np.log(ages + 0.5) / np.log(ages[-1] + 0.5))[:, None, None]
    alive = expit((median - lived) / spread)
    any_lifetime = 1 - np.arange(len(ages))[:, None, None] / len(ages)
    alive = (1 - STRAY) * alive / alive[0] + STRAY * any_lifetime
    alive = np.where(depth == 0, (alive - alive[-1]) / (1 - alive[-1]), alive)  # lost by definition
    alive = np.where(depth < 0, 1 - INNER_LOSS * np.maximum(lived, 0) ** 4, alive)
    by_edge = alive[:, :, np.arange(steps)[:, None] - np.arange(steps + 1) + steps]
    return np.ascontiguousarray(by_edge.transpose(0, 2, 1, 3), np.float32)


def _transitions(steps: int, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """The chances of going from each edge to each, and from each shore to each."""

    def laplace(size: int, scale: float) -> np.ndarray:
        apart = np.abs(np.arange(size)[:, None] - np.arange(size))
        return np.exp(-apart / scale) * np.tanh(0.5 / scale)

    jump = 1 - (1 - JUMP_CHANCE) ** spacing
    # An edge wanders further than a random walk would, and less far than a straight line.
    moves = (1 - jump) * laplace(steps + 1, DRIFT * spacing**0.8)
    moves += jump * laplace(steps + 1, JUMP * max(spacing, 1) ** 0.5)
    same = np.eye(len(SHORES))
    others = laplace(len(SHORES), 1.5) * (1 - same)
    stay = SAME_SHORE**spacing
    return moves, stay * same + (1 - stay) * others / others.sum(axis=1, keepdims=True)
