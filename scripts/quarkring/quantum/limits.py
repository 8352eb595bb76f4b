"""The limits and defaults of the engines, which the config needs without importing them."""

MAX_QUBITS = 20
MAX_NOISY_QUBITS = 8  # a noisy state is 4ⁿ numbers
MAX_SQUEEZED_MODES = 2000
MAX_STATE_MODES = 200  # of a user's own Gaussian states, whose overlap goes as their cube
MAX_MEASURED_ROWS = 20_000  # of a sampled or noisy Gram matrix, whose repair goes as their cube
MAX_DEPTH = 1000  # of the Gaussian map
MAX_LAYERS = 2000  # of the qubit map
MAX_SHOTS = 10**9
DEVICE_QUBITS = {"lima": 5, "belem": 5, "lagos": 7}
DEPTH, BETA, GAMMA = 1, 0.1, 0.1  # of the Gaussian map, as in the tagging paper
QUBITS, LAYERS = 10, 52  # of the qubit map, likewise
LANDMARKS, MAX_LANDMARKS = 512, 8192  # of a kernel on sets
MEDIAN_K = 0.25  # that `scale: auto` aims at; the tagging paper's depth-1 kernel has 0.24


def qubits_for(features: int, encoding: str) -> int:
    return features if encoding == "angle" else max(1, (features - 1).bit_length())
