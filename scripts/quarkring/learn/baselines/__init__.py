"""The classical models that the quantum ones are compared with."""
