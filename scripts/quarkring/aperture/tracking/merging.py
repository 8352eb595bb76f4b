"""At one momentum, everything between two nonlinear operations as a single operation.

There, drifts, quadrupoles, bends, correctors and misalignments are exactly affine in x, px, y and
py, whatever their number of steps, and the path length is exactly quadratic. So fifteen particles,
tracked through a stretch by the kernels themselves, give its map, and x and y at each chamber.
"""

import numpy as np

from quarkring.aperture.tracking import _layout as op
from quarkring.aperture.tracking.program import Program

SIZE = 2.0**-4  # of a probe; any would do, and a power of two is divided out without rounding
PAIRS = np.array([(0, 1), (2, 3), (0, 2), (0, 3), (1, 2), (1, 3)])
_UNITS = np.eye(4)
PROBES = SIZE * np.vstack([np.zeros(4), _UNITS, -_UNITS, _UNITS[PAIRS].sum(axis=1), np.zeros(4)])
ROW_ORDER = [0, 2, 1, 3]  # x and y, then px and py
UNIT_SQUARE = (op.RECTANGLE, -1, 1, -1, 1)


def keeps_momentum(program: Program, affine: np.ndarray) -> bool:
    changing = np.isin(program.codes, (op.RADIATING_MAGNET, op.CAVITY))
    curved = program.starts[program.codes == op.CURVED_MAGNET]
    general = (program.codes == op.MATRIX) & ~affine
    return not (changing.any() or general.any() or program.values[curved + 3].any())


def merged(program: Program, affine: np.ndarray, delta: float) -> Program:
    """The same map and the same losses, for particles whose momentum offset is `delta`."""
    codes, values = program.codes, program.values
    opens = affine & ~np.append(False, affine[:-1])
    closes = affine & ~np.append(affine[1:], False)
    checks = np.flatnonzero(np.isin(codes, (op.CHAMBER, op.AMPLITUDE_LIMIT)))
    at_checks, at_ends = _sample(program, affine, closes, checks, delta)
    maps, reached = _affine_rows(at_ends), _affine_rows(at_checks)
    count, owner = len(maps), (np.cumsum(opens) - 1)[checks]

    # A chamber is one check, on x and y. AT's limit is that and another, on px and py.
    limit = codes[checks] == op.AMPLITUDE_LIMIT
    walls = values[program.starts[checks[~limit], None] + np.arange(5)]
    shapes = np.vstack([walls, np.tile(UNIT_SQUARE, (2 * limit.sum(), 1))])
    rows = np.vstack([reached[~limit, :2].reshape(-1, 10), reached[limit].reshape(-1, 10)])
    group = np.concatenate([2 * owner[~limit], np.repeat(2 * owner[limit] + 1, 2)])
    table = np.hstack([shapes, rows])[np.argsort(group, kind="stable")]
    sizes = np.bincount(group, minlength=2 * count)
    bounds = len(values) + op.CHECK_SIZE * np.append(0, np.cumsum(sizes))

    coupled = _is_coupled(maps)
    coupled[owner[_is_coupled(reached)]] = True
    stretches = np.column_stack(
        [
            coupled,
            bounds[:-1:2],
            bounds[1::2],
            bounds[2::2],
            _safe_amplitudes(reached[limit], owner[limit], count),
            maps.reshape(count, 20),
            _path_length(at_ends[:, 5]),
        ]
    )
    starts = program.starts.copy()
    starts[opens] = len(values) + table.size + stretches.shape[1] * np.arange(count)
    kept = opens | ~affine
    everything = np.concatenate([values, table.ravel(), stretches.ravel()])
    return Program(np.where(opens, op.STRETCH, codes)[kept], starts[kept], everything)


def _sample(
    program: Program, affine: np.ndarray, closes: np.ndarray, checks: np.ndarray, delta: float
) -> tuple[np.ndarray, np.ndarray]:
    """[place, coordinate, probe] at each check, and at the end of each stretch."""
    probes = np.column_stack([PROBES, np.full(op.PROBE_COUNT, delta), np.zeros(op.PROBE_COUNT)])
    ends = np.flatnonzero(closes)
    first = op.SAMPLE_SIZE + len(program.values)
    values = np.empty(first + op.SAMPLE_SIZE * (len(checks) + len(ends)))
    values[: op.SAMPLE_SIZE], values[op.SAMPLE_SIZE : first] = probes.T.ravel(), program.values
    places = np.arange(first, len(values), op.SAMPLE_SIZE)

    codes, starts = program.codes.copy(), program.starts + op.SAMPLE_SIZE
    codes[checks], starts[checks] = op.SAMPLE, places[: len(checks)]
    kept = np.insert(affine, ends + 1, True)
    codes = np.insert(codes, ends + 1, op.RESTART)[kept]
    starts = np.insert(starts, ends + 1, places[len(checks) :])[kept]
    age = np.zeros(op.PROBE_COUNT, np.int64)
    Program(codes, starts, values).run(probes, np.arange(op.PROBE_COUNT), age, age + 1)
    samples = values[first:].reshape(-1, 6, op.PROBE_COUNT)
    return samples[: len(checks)], samples[len(checks) :]


def _affine_rows(samples: np.ndarray) -> np.ndarray:
    """[place, (x, y, px, py), its factors of (x, px, y, py, 1)]."""
    rows = samples[:, :4, :5][:, ROW_ORDER]
    return np.concatenate([(rows[..., 1:] - rows[..., :1]) / SIZE, rows[..., :1]], axis=2)


def _is_coupled(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows[:, ::2, 2:4].any(axis=(1, 2)) | rows[:, 1::2, :2].any(axis=(1, 2)))


def _path_length(ct: np.ndarray) -> np.ndarray:
    """The factors of the quadratic through the probes' path lengths, in the kernel's order."""
    constant, gain = ct[:, 0], ct - ct[:, :1]
    up, down = gain[:, 1:5], gain[:, 5:9]
    x, px, y, py = ((up - down) / (2 * SIZE)).T
    xx, pxpx, yy, pypy = ((up + down) / (2 * SIZE**2)).T
    xpx, ypy, *across = ((gain[:, 9:15] - up[:, PAIRS].sum(axis=2)) / SIZE**2).T
    return np.column_stack([constant, x, xx, xpx, px, pxpx, y, yy, ypy, py, pypy, *across])


def _safe_amplitudes(rows: np.ndarray, owner: np.ndarray, count: int) -> np.ndarray:
    """For each stretch, a and b of the kernel, by the inequality of Cauchy and Schwarz."""
    room = np.maximum(1 - np.abs(rows[..., 4]), 1e-100) ** 2
    weights = np.zeros((2, count))
    for weight, column in zip(weights, (0, 1), strict=True):
        squares = rows[..., column] ** 2 + rows[..., column + 2] ** 2
        np.maximum.at(weight, owner, (2 * squares / room).max(axis=1, initial=0))
    return weights.T
