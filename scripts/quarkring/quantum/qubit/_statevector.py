"""Numba kernels of the batched simulator, with one event in each lane.

A state is [amplitude, real or imaginary part, lane]. Here a complex number is a pair of vectors,
and a 2 × 2 matrix is four such pairs, row by row. `circuit` is (gates, slots, terms, cos and sin of
the shared angles), as `program` makes them, and `circular` holds those of the events' own angles.
"""

from typing import Any

import numpy as np

from quarkring.fast.jit import compiled, inlined
from quarkring.fast.simd import LANES, load, splat, store

AMPLITUDE = 2 * LANES
MATRIX = 4 * AMPLITUDE
NEAR = 8  # the amplitudes that this many qubits span fit in the first-level cache
RUN = 12  # the most gates that are applied to those amplitudes before moving on


@inlined
def _get(state: np.ndarray, index: int) -> Any:
    return load(state, index * AMPLITUDE), load(state, index * AMPLITUDE + LANES)


@inlined
def _put(state: np.ndarray, index: int, value: Any) -> None:
    store(state, index * AMPLITUDE, value[0])
    store(state, index * AMPLITUDE + LANES, value[1])


@inlined
def _dot(a: Any, b: Any, c: Any, d: Any) -> Any:
    """ab + cd."""
    real = a[0] * b[0] - a[1] * b[1] + c[0] * d[0] - c[1] * d[1]
    return real, a[0] * b[1] + a[1] * b[0] + c[0] * d[1] + c[1] * d[0]


@inlined
def _add_conjugate_product(total: Any, a: Any, b: Any) -> Any:
    """total + a*b."""
    return total[0] + a[0] * b[0] + a[1] * b[1], total[1] + a[0] * b[1] - a[1] * b[0]


@inlined
def _conjugate(a: Any) -> Any:
    return a[0], 0 - a[1]


@inlined
def _term(terms: np.ndarray, row: int, column: int, one: Any, cos: Any, sin: Any) -> Any:
    re, im = 2 * column, 2 * column + 1
    return (
        one * terms[0, row, re] + cos * terms[1, row, re] + sin * terms[2, row, re],
        one * terms[0, row, im] + cos * terms[1, row, im] + sin * terms[2, row, im],
    )


@inlined
def _matrix(circuit: Any, circular: np.ndarray, gate: int, branch: int, varied: int) -> Any:
    """∏ (A + B cos φ + C sin φ) of a gate, with factor number `varied` differentiated by its φ."""
    gates, slots, all_terms, shared = circuit
    zero = splat(circular, 0)
    m = (zero + 1, zero), (zero, zero), (zero, zero), (zero + 1, zero)
    for factor in range(gates[gate, 2], gates[gate, 3]):
        slot, one, cos, sin = slots[factor], zero + 1, zero, zero
        if slot >= len(circular):
            cos, sin = (
                zero + shared[slot - len(circular), 0],
                zero + shared[slot - len(circular), 1],
            )
        elif slot >= 0:
            cos, sin = _get(circular, slot)
        if factor == varied:
            one, cos, sin = zero, 0 - sin, cos
        terms = all_terms[factor, branch]
        a, b = _term(terms, 0, 0, one, cos, sin), _term(terms, 0, 1, one, cos, sin)
        c, d = _term(terms, 1, 0, one, cos, sin), _term(terms, 1, 1, one, cos, sin)
        top = _dot(a, m[0], b, m[2]), _dot(a, m[1], b, m[3])
        m = top[0], top[1], _dot(c, m[0], d, m[2]), _dot(c, m[1], d, m[3])
    return m


@inlined
def _apply(state: np.ndarray, m: Any, target: int, fixed: int, start: int, size: int) -> None:
    """(ψ₀, ψ₁) → m (ψ₀, ψ₁) on `target`, at start + i for each i < size with no `fixed` bit."""
    i = 0
    while i < size:
        low, high = _get(state, start + i), _get(state, start + i + target)
        _put(state, start + i, _dot(m[0], low, m[1], high))
        _put(state, start + i + target, _dot(m[2], low, m[3], high))
        i = ((i | fixed) + 1) & ~fixed


@inlined
def _bits(gates: np.ndarray, gate: int) -> tuple[int, int]:
    return 1 << gates[gate, 0], (1 << gates[gate, 1] if gates[gate, 1] >= 0 else 0)


@compiled
def _evolve(circuit: Any, circular: np.ndarray, initial: np.ndarray, state: np.ndarray) -> None:
    """Run the circuit, taking runs of gates on near qubits through one cached part at a time."""
    gates = circuit[0]
    matrices = np.empty(RUN * 2 * MATRIX, np.float32)
    zero = splat(state, 0)
    for index in range(len(state)):
        _put(state, index, (load(initial, index * LANES) if index < len(initial) else zero, zero))
    first = 0
    while first < len(gates):
        last = first + 1
        near = gates[first, 0] < NEAR
        while near and last < min(len(gates), first + RUN) and gates[last, 0] < NEAR:
            last += 1
        for gate in range(first, last):
            for branch in range(2 if gates[gate, 1] >= 0 else 1):
                m = _matrix(circuit, circular, gate, branch, -1)
                for entry in range(4):
                    _put(matrices, ((gate - first) * 2 + branch) * 4 + entry, m[entry])
        size = 1 << gates[last - 1, 4]
        part = min(size, 1 << NEAR) if near else size
        for start in range(0, size, part):
            for gate in range(first, last):
                target, control = _bits(gates, gate)
                count = min(part, (1 << gates[gate, 4]) - start)
                for branch in range(2 if 0 < control < part else 1):
                    offset = start | branch * control
                    at = ((gate - first) * 2 + (1 if offset & control else 0)) * 4
                    top = _get(matrices, at), _get(matrices, at + 1)
                    m = top[0], top[1], _get(matrices, at + 2), _get(matrices, at + 3)
                    _apply(state, m, target, target | control, offset, count)
        first = last


@inlined
def _norms(state: np.ndarray, lanes: np.ndarray) -> None:
    """Σ|ψ|² over the amplitudes with qubit 0 in |0⟩, and in |1⟩."""
    zero = splat(state, 0)
    totals = zero, zero
    for start in range(0, len(state), 128):  # in two stages, to keep float32 sums accurate
        even, odd = zero, zero
        for index in range(start, min(start + 128, len(state)), 2):
            a, b = _get(state, index), _get(state, index + 1)
            even, odd = even + (a[0] * a[0] + a[1] * a[1]), odd + (b[0] * b[0] + b[1] * b[1])
        totals = totals[0] + even, totals[1] + odd
    _put(lanes, 0, totals)


@compiled
def states(
    circuit: Any, circular: np.ndarray, initial: np.ndarray, work: np.ndarray, out: np.ndarray
) -> None:
    """out[block, lane] = ψ, renormalised against rounding."""
    state, norms = work[0], np.empty((2, LANES), np.float32)
    for block in range(len(out)):
        _evolve(circuit, circular[block], initial[block], state)
        _norms(state, norms)
        for start in range(0, len(state), 64):
            for lane in range(LANES):
                scale = 1 / np.sqrt(norms[0, lane] + norms[1, lane])
                for part in range(2):
                    for index in range(start, min(start + 64, len(state))):
                        out[block, lane, part, index] = scale * state[index, part, lane]


@inlined
def _undo(state: np.ndarray, dual: np.ndarray, m: Any, bits: Any, start: int, size: int) -> Any:
    """ψ → m†ψ and λ → m†λ. Returns N[a, b] = Σ λₐ* ψ_b, of λ after the gate and ψ before it."""
    target, fixed = bits
    a, b, c, d = _conjugate(m[0]), _conjugate(m[2]), _conjugate(m[1]), _conjugate(m[3])
    n0 = n1 = n2 = n3 = splat(state, 0), splat(state, 0)
    i = 0
    while i < size:
        low, high = _get(state, start + i), _get(state, start + i + target)
        low, high = _dot(a, low, b, high), _dot(c, low, d, high)
        _put(state, start + i, low)
        _put(state, start + i + target, high)
        first, second = _get(dual, start + i), _get(dual, start + i + target)
        n0, n1 = _add_conjugate_product(n0, first, low), _add_conjugate_product(n1, first, high)
        n2, n3 = _add_conjugate_product(n2, second, low), _add_conjugate_product(n3, second, high)
        _put(dual, start + i, _dot(a, first, b, second))
        _put(dual, start + i + target, _dot(c, first, d, second))
        i = ((i | fixed) + 1) & ~fixed
    return n0, n1, n2, n3


@compiled
def _differentiate(circuit: Any, circular: np.ndarray, work: np.ndarray, out: np.ndarray) -> None:
    """∂P/∂φ = 2 Re ⟨λ|∂G|ψ⟩ for each shared angle, walking back from λ = |1⟩⟨1| ψ."""
    gates, slots = circuit[0], circuit[1]
    state, dual = work[0], work[1]
    zero = splat(state, 0)
    for index in range(len(state)):
        _put(dual, index, _get(state, index) if index % 2 else (zero, zero))
    out[:] = 0
    for gate in range(len(gates) - 1, -1, -1):
        target, control = _bits(gates, gate)
        for branch in range(2 if control else 1):
            m = _matrix(circuit, circular, gate, branch, -1)
            bits = target, target | control
            n = _undo(state, dual, m, bits, branch * control, 1 << gates[gate, 4])
            for factor in range(gates[gate, 2], gates[gate, 3]):
                at = (slots[factor] - len(circular)) * LANES
                if at >= 0:
                    m = _matrix(circuit, circular, gate, branch, factor)
                    change = _dot(m[0], n[0], m[1], n[1])[0] + _dot(m[2], n[2], m[3], n[3])[0]
                    store(out, at, load(out, at) + 2 * change)


@compiled
def measure(
    circuit: Any, circular: np.ndarray, initial: np.ndarray, work: np.ndarray, out: np.ndarray
) -> None:
    """out[block, lane] = P(qubit 0 is 1), then its derivatives if there is room for them."""
    norms = np.empty((2, LANES), np.float32)
    derivatives = np.empty((out.shape[2] - 1, LANES), np.float32)
    for block in range(len(out)):
        _evolve(circuit, circular[block], initial[block], work[0])
        _norms(work[0], norms)
        if len(derivatives):
            _differentiate(circuit, circular[block], work, derivatives)
        for lane in range(LANES):
            out[block, lane, 0] = norms[1, lane] / (norms[0, lane] + norms[1, lane])
            for angle in range(len(derivatives)):
                out[block, lane, 1 + angle] = derivatives[angle, lane]
