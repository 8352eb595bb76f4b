"""The fast simulation of tag-side B decays in Belle II."""

from quarkring.tagging.simulation.generate import compare_with_targets, not_modelled, simulate

__all__ = ["compare_with_targets", "not_modelled", "simulate"]
