"""Multilayer perceptrons: the models of `type: mlp`."""
