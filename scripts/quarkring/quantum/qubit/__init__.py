"""Qubit circuits, their kernels, and the batched simulator."""
