"""Boosted ensembles of kernel SVMs: the models of `type: ensemble`."""
