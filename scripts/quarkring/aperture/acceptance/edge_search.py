"""Choose which particles to track, and for how long, until the edge has settled."""

from typing import Any

import numpy as np

from quarkring.aperture.acceptance.chaos import SurvivalClassifier
from quarkring.aperture.acceptance.grid import Grid
from quarkring.aperture.acceptance.grid_state import GridState, TracksParticles
from quarkring.aperture.acceptance.posterior import DRIFT, EdgePosterior, spacing
from quarkring.progress import progress

# Inside the median, since a channel that was missed can only have made the aperture smaller.
QUANTILE = 0.25
HORIZONS = 7  # the last checkpoints, to which a particle may be sent
CANDIDATES = 8  # fresh points weighed on a ray
FARTHEST_GAIN = 4  # steps; learning of an edge further from the estimate counts as no more
HANDLING = 0.015  # of `turns`, added to each cost so that rounds are not spent on trifles
PICKS, WORST_PICK = 8, 0.4  # in a round: how many, and the least worth against the best
STALE = 0.15  # change in a ray's probabilities at which its candidates are weighed again
BARGAIN = (
    0.6  # a settled search goes on while 1% more turns take this % of the tolerance off its error
)
CHECKS_FROM = 1.3  # times the tolerance
WALL = 5  # steps between the edges of neighbouring rays
WALL_STRIDE = 3
SURE = 4.0  # odds at which a particle on a wall is taken to survive
UNCONFIRMED_RUN = 5  # reference rays on each side


class EdgeSearch:
    """Tracks where the belief about the edge stands to gain most for the turns spent.

    The belief takes the edge to be fairly smooth, and is wrong just where it is not. So before the
    search may stop, `_checks` must find nothing left to track.
    """

    def __init__(
        self, tracker: TracksParticles, grid: Grid, turns: int, classifier: Any, seed: int
    ) -> None:
        self.grid, self.turns = grid, turns
        self.posterior = EdgePosterior(grid, turns)
        self.ages = self.posterior.ages
        self.forecast = SurvivalClassifier(grid.shape, self.ages, classifier, seed)
        self.grid_state = GridState(tracker, grid, turns, max(self.forecast.looks, default=0))
        self._steps = np.arange(grid.steps)
        self._horizons = np.arange(1, len(self.ages))[-HORIZONS:]
        self._enclosed = np.zeros(grid.shape, bool)
        self._worth = np.zeros((*grid.shape, len(self._horizons)))
        self._weighed = np.zeros_like(self.posterior.states)

    @property
    def edge(self) -> np.ndarray:
        return np.minimum(self.posterior.quantile(QUANTILE), self.posterior.first_loss)

    def run(self, tolerance: float) -> None:
        """Stop once the expected error of a radius, averaged over rays, is `tolerance` of it."""
        with progress(what="searching", unit="particle-turns", total=self.turns) as bar:
            while True:
                median = self.posterior.quantile(0.5)
                error = (self.posterior.deviation(median, 1) / (median + 0.5)).mean()
                nearly, settled = error < CHECKS_FROM * tolerance, error < tolerance
                until = self._checks(settled) if nearly else np.zeros(self.grid.shape, int)
                if not until.any():
                    bargain = BARGAIN * tolerance / max(self.grid_state.particle_turns, 1)
                    until = self._picks(median, bargain if settled else 0)
                    if not until.any() and not settled:  # the grid has no more to tell
                        until = self._checks(True)
                if not until.any():
                    return
                self._track(until)
                spent = self.grid_state.particle_turns
                # A guess at the whole: the error falls about as the square root of the cost.
                bar.total = int(spent * np.clip(error / tolerance, 1.05, 3) ** 2)
                bar.update(spent - bar.n)

    def _track(self, until: np.ndarray) -> None:
        grid_state, odds, enclosed = self.grid_state, self.forecast.odds.copy(), self._enclosed
        for age in np.unique(until[until > 0]).tolist():
            grid_state.advance(until == age, age)
        self.forecast.update(grid_state)
        unknown = ~grid_state.lost & ~grid_state.survived
        self._enclosed = grid_state.lost & ~self.grid.outside(grid_state.lost, unknown)
        changed = (until > 0) | (odds != self.forecast.odds) | (enclosed != self._enclosed)
        age = np.where(self._enclosed, 0, grid_state.age)
        rays = np.flatnonzero(changed.any(axis=1))
        self.posterior.learn(rays, age, grid_state.lost & ~self._enclosed, self.forecast.odds)
        self._weighed[until.any(axis=1)] = 0

    def _next_look(self, halvings: int) -> np.ndarray:
        """Each particle's next checkpoint, but no earlier than `turns` halved so many times."""
        following = np.searchsorted(self.ages, self.grid_state.age, "right")
        last = len(self.ages) - 1
        return self.ages[np.clip(following, max(last - halvings, 1), last)]

    def _picks(self, median: np.ndarray, least: float) -> np.ndarray:
        """The age to which to track each particle this round, or 0.

        A pick must lower the mean relative error by more than `least` for each turn that it costs.
        """
        posterior = self.posterior
        shift = np.arange(self.grid.steps + 1) - median[:, None]
        shift = np.clip(shift, -FARTHEST_GAIN, FARTHEST_GAIN).astype(np.float32)
        shift -= (posterior.edges * shift).sum(axis=1, keepdims=True)
        spread = np.sqrt((posterior.edges * shift**2).sum(axis=1)) + 12**-0.5
        self._weigh(np.abs(posterior.states - self._weighed).sum(axis=(1, 2)) > STALE, shift)
        reach = self._reach(spread)
        worth = self._worth.reshape(len(median), -1)
        # From one ray's variance to the mean relative error, by way of the rays that follow it.
        best = worth.max(axis=1) / (2 * spread) * reach / (median + 0.5) / len(median)
        least = max(least, WORST_PICK * best.max())
        until, soonest = np.zeros(self.grid.shape, int), self._next_look(3)
        for _ in range(max(PICKS, PICKS * len(median) // 49)):
            ray = int(best.argmax())
            if best[ray] <= least:
                break
            step, horizon = divmod(int(worth[ray].argmax()), len(self._horizons))
            # No further than the next look, at which the classifier may make the rest needless.
            until[ray, step] = min(self.ages[self._horizons[horizon]], soonest[ray, step])
            near = round(reach[ray] / 2)
            best[max(ray - near, 0) : ray + near + 1] = 0
        return until

    def _weigh(self, stale: np.ndarray, shift: np.ndarray) -> None:
        """The fall in a ray's variance for each turn spent, by candidate and horizon."""
        posterior, grid_state = self.posterior, self.grid_state
        self._weighed[stale], self._worth[stale] = posterior.states[stale], 0
        telling = posterior.edges.cumsum(axis=1)[:, :-1] > 0.03
        telling &= (
            (self._steps < posterior.first_loss[:, None]) & ~grid_state.survived & ~grid_state.lost
        )
        stride = np.maximum(telling.sum(axis=1, keepdims=True) // CANDIDATES, 1)
        telling &= (self._steps % stride == 0) | (grid_state.age > 0)
        ray, step = np.nonzero(telling & stale[:, None])
        age, prospects = grid_state.age[ray, step], np.empty((len(ray), len(self._horizons), 2))
        for one in np.unique(ray).tolist():
            own = ray == one
            prospects[own] = posterior.prospects(
                one, step[own], age[own], self._horizons, shift[one]
            )
        chance, covariance = prospects.transpose(2, 0, 1)
        left = np.maximum(self.ages[self._horizons] - age[:, None], 0)
        living = (chance + np.pad(chance[:, :-1], [(0, 0), (1, 0)], constant_values=1)) / 2
        cost = np.cumsum(np.diff(left, prepend=0) * living, axis=1) + HANDLING * self.turns
        gain = covariance**2 / (np.abs(chance * (1 - chance)) + 0.01)
        self._worth[ray, step] = np.where(left > 0, gain / cost, 0)

    def _reach(self, spread: np.ndarray) -> np.ndarray:
        """Roughly how many rays learn with each. News runs far only along a vague stretch."""
        wander = (DRIFT * spacing(self.grid) ** 0.8) ** 2
        reach = np.ones(len(spread))
        for way in (1, -1):
            beside = np.array([self.grid.beside(spread, way * k) for k in range(1, 7)])
            kept = 0.9 * np.maximum(1 - 1.2 * wander / np.minimum(beside, spread) ** 2, 0)
            reach += kept.cumprod(axis=0).sum(axis=0)
        return reach

    def _checks(self, last: bool) -> np.ndarray:
        """The age to which to track each particle that could show the belief to be wrong, or 0."""
        grid_state, edge = self.grid_state, self.posterior.quantile(QUANTILE)
        open_ = ~grid_state.lost & ~grid_state.survived
        sure = (self.forecast.odds > SURE) & (4 * grid_state.age >= self.turns)
        if (walls := self._walls(edge) & open_ & ~sure).any():
            return np.where(walls, self._next_look(2), 0)
        if not last:
            return np.zeros(self.grid.shape, int)
        # A loss inside the edge is either sealed off by survivors or the tip of a channel.
        inner_losses = grid_state.lost & (self._steps < edge[:, None] - 1)
        return self.turns * (open_ & (self.grid.around(inner_losses) | self._sentinels(self.edge)))

    def _walls(self, edge: np.ndarray) -> np.ndarray:
        """Where the edge jumps, the side of the longer ray, behind which a channel may run on."""
        walls = np.zeros(self.grid.shape, bool)
        for way in (1, -1):
            lower = self.grid.beside(edge, way)[:, None]
            height = self._steps - lower
            jumps = edge[:, None] - lower >= WALL * max(spacing(self.grid), 1) ** 0.5
            walls |= jumps & (height >= -1) & ((height < 3) | (self._steps % WALL_STRIDE == 0))
        return walls & (self._steps < np.minimum(edge - 2, self.posterior.first_loss)[:, None])

    def _sentinels(self, edge: np.ndarray) -> np.ndarray:
        """The point just inside the edge, on enough rays that none is far from a confirmed one.

        Without them, a slow loss behind a sharp edge would never be looked for. Rays that may end
        beyond the rim are among them, so that a range is never taken for the answer.
        """
        run = int(UNCONFIRMED_RUN / spacing(self.grid))
        confirmed = self.grid_state.confirms(edge)
        near = np.any([self.grid.beside(confirmed, k) for k in range(-run, run + 1)], axis=0)
        chosen = np.zeros_like(near)
        for ray in np.flatnonzero(~near):
            chosen[ray] = not chosen[max(ray - 2 * run, 0) : ray].any()
        points = chosen[:, None] & (self._steps == edge[:, None] - 1)
        points[:, -1] |= (self.posterior.first_loss == self.grid.steps) & (
            self.posterior.edges[:, -1] > 0.01
        )
        return points
