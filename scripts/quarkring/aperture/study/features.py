"""The coordinates that each of the study's three datasets holds."""

EIGHTHS = (1, 5, 8)  # of the circumference: the ends of cells 1, 5 and 8 on a ring of eight
FIRST_TURN = [f"{name}_{eighth}" for eighth in EIGHTHS for name in ("x", "xp", "y", "yp")]
FEATURES = {
    "simple": FIRST_TURN[-4:],
    # By coordinate, not by place: an untrained three-layer VQC reads only qubits 1, 4, 5, 8 and 9,
    # which would otherwise all be horizontal.
    "complex": [name for coordinate in range(4) for name in FIRST_TURN[coordinate::4]],
    "launch": ["x", "y"],
}
