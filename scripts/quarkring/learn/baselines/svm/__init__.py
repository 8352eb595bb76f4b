"""A support vector machine with an RBF kernel: the models of `type: svm`."""
