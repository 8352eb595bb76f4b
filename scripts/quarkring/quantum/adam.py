"""One step of Adam, for the trained scales of a kernel and for the track tagger."""

import numpy as np

from quarkring.fast.jit import compiled

f32 = np.float32


@compiled
def adam(
    values: np.ndarray,
    gradient: np.ndarray,
    moments: np.ndarray,
    step: int,
    rate: float,
    decay: float,
    rest: float,
) -> None:
    """θ −= rate·m̂/√v̂ + decay·(θ − rest): Adam with β = 0.9 and 0.99, and decoupled decay."""
    mean, square = moments[0], moments[1]
    size, unbias = f32(rate / (1 - 0.9**step)), f32(1 / (1 - 0.99**step))
    for i in range(len(values)):
        # The offset keeps the moments of an idle parameter from becoming subnormal.
        slope = gradient[i] + f32(1e-15)
        mean[i] += f32(0.1) * (slope - mean[i])
        square[i] += f32(0.01) * (slope * slope - square[i])
        move = size * mean[i] / (np.sqrt(square[i] * unbias) + f32(1e-8))
        values[i] -= move + f32(decay) * (values[i] - f32(rest))
