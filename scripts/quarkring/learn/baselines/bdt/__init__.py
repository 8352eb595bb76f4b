"""Boosted decision trees: the models of `type: bdt`."""
