"""The variational quantum classifier: the models of `type: vqc`."""
