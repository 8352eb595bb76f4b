"""The polar grid of launch points, and the edge of its connected stable region."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage

TOUCHING = np.ones((3, 3), bool)  # diagonals included


@dataclass(frozen=True)
class Grid:
    """`steps` points on each ray, out to an ellipse with half axes `x_range` and `y_range` in m.

    `rays` rays cover the upper half plane, both ends included; `full_circle` adds their mirror
    images. They are evenly spaced once the ellipse is scaled to a circle, so that a flat aperture
    is sampled as evenly as a round one. Arrays over the grid are indexed [ray, step].
    """

    x_range: float
    y_range: float
    rays: int
    steps: int = 100
    full_circle: bool = False

    @cached_property
    def phases(self) -> np.ndarray:
        """Each ray's angle on the unit circle, ascending."""
        upper = np.linspace(0, np.pi, self.rays)
        return np.concatenate([-upper[-2:0:-1], upper]) if self.full_circle else upper

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.phases), self.steps

    @cached_property
    def stride(self) -> np.ndarray:
        """x and y of one step along each ray."""
        # Rounded, so that the ray at π lies in the mid-plane exactly as that at 0 does.
        unit = np.round([np.cos(self.phases), np.sin(self.phases)], 15)
        return unit * np.array([[self.x_range], [self.y_range]]) / self.steps

    @property
    def angles(self) -> np.ndarray:
        return np.arctan2(self.stride[1], self.stride[0])

    @cached_property
    def points(self) -> np.ndarray:
        """x and y of every point. Step 0 is one stride from the closed orbit."""
        return self.stride[:, :, None] * np.arange(1, self.steps + 1)

    def widened(self, factor: float) -> Self:
        return replace(self, x_range=factor * self.x_range, y_range=factor * self.y_range)

    def radii(self, strides: np.ndarray) -> np.ndarray:
        """A distance on each ray, from strides to metres."""
        return strides * np.hypot(*self.stride)

    @cached_property
    def sectors(self) -> np.ndarray:
        """The area that each ray stands for, in m² per stride², its mirror image included."""
        share = np.ones(len(self.phases))
        if not self.full_circle:
            share[[0, -1]] = 0.5
        return np.pi * self.x_range * self.y_range / self.steps**2 * share / share.sum()

    def area(self, strides: np.ndarray) -> float:
        """½∮r² dθ by the trapezoidal rule, which unlike a polygon is exact for an ellipse."""
        return float(self.sectors @ strides**2)

    def area_error(self, strides: np.ndarray) -> float:
        """What the spacing of the grid leaves open, along the rays and between them.

        An edge is anywhere within its step, and a run of rays with the same step errs together.
        Between rays, the edge is taken to be as ragged as it is from one ray to the next.
        """
        runs = np.cumsum(strides != np.roll(strides, 1))
        if self.full_circle:
            runs %= max(runs[-1], 1)
        along = np.bincount(runs, 2 * self.sectors * strides)
        squares = strides**2
        between = self.sectors * (self.beside(squares, 1) - 2 * squares + self.beside(squares, -1))
        return float(np.sqrt(along @ along / 12 + between @ between / 6))

    def on_axes(self, strides: np.ndarray) -> tuple[float, float, float]:
        """Where the edge crosses the x axis on each side, and the y axis on the nearer side."""
        left, right, up, down = np.interp([np.pi, 0, np.pi / 2, -np.pi / 2], self.phases, strides)
        x, y = self.x_range / self.steps, self.y_range / self.steps
        return (
            float(-x * left),
            float(x * right),
            float(y * (min(up, down) if self.full_circle else up)),
        )

    def beside(self, values: np.ndarray, shift: int) -> np.ndarray:
        """For each ray, the values of the ray `shift` further on, round the circle or mirrored."""
        turn = 2 * (self.rays - 1)
        ray = (np.arange(len(self.phases)) + shift) % turn
        return values[ray if self.full_circle else np.minimum(ray, turn - ray)]

    def around(self, chosen: np.ndarray) -> np.ndarray:
        """The chosen points and all that touch them."""
        across = chosen | self.beside(chosen, 1) | self.beside(chosen, -1)
        grown = across.copy()
        grown[:, 1:] |= across[:, :-1]
        grown[:, :-1] |= across[:, 1:]
        return grown

    def outside(self, lost: np.ndarray) -> np.ndarray:
        """The losses that other losses join to the rim of the grid."""
        patches, _ = ndimage.label(lost, TOUCHING)
        seeds = np.zeros_like(lost)
        seeds[:, -1] = True
        found = np.zeros_like(lost)
        # More than one pass only where patches join across the seam of a full circle.
        while (fresh := seeds & lost & ~found).any():
            found |= np.isin(patches, patches[fresh])
            seeds = self.around(found)
        return found

    def first_outside(self, lost: np.ndarray) -> np.ndarray:
        """The step of each ray's first loss that is joined to the rim, or `steps` if none is.

        The edge lies midway between it and the point before, at this number plus ½ strides.
        """
        outside = self.outside(lost)
        return np.where(outside.any(axis=1), outside.argmax(axis=1), self.steps)
