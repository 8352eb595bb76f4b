# What the page says of each default study, in the page's order. `paper` is its published size.

wigner:
  title: Wigner functions (tagging figure 1d)
  caption: >-
    Wigner functions of one mode under the Gaussian map's two operations. Displacement moves the
    state by a feature x, and squeezing reshapes it.
overfitting:
  title: Overfitting (tagging figure 4)
  paper: 1 member of up to 100,000 events
  caption: >-
    ε_eff on training and on test events, for the qubit map with just enough layers to encode
    every feature (13 for 130). One SVM's ±1 vote puts every event in one bin of r. Two controls
    have the same training events: that SVM with its calibrated margin, and a boosted ensemble.
boosting:
  title: Boosting (tagging figures 5a and 5b)
  paper: 200 members of up to 50,000 events
  caption: ε_eff against the generations of boosting, for members of several sizes.
qubit_depth:
  title: Qubit layers (tagging figure 5c)
  paper: up to 50 layers; the ensemble's size is not stated
  caption: >-
    ε_eff of the qubit map on the leading principal components, by its number of layers. At a fixed
    input scale, as in the paper, a deeper kernel is also a narrower one. The control gives every
    depth the same median K.
gaussian_depth:
  title: Gaussian depth (tagging figure 5d)
  paper: depth up to 6; the ensemble's size is not stated
  caption: >-
    The Gaussian map on the leading principal components, by its depth: at the paper's fixed β and
    γ, and as a control with the same median K at each depth.
ensemble_size:
  title: Ensemble size (tagging figure 6)
  paper: up to 200 members
  caption: ε_eff against the number of members of a boosted ensemble, each with training events of its own.
binning:
  title: Binning (tagging figure 7 and Table 1)
  caption: >-
    ε_eff of the raw vote with the published bins of r, and with seven bins of equal population.
penalty:
  title: The penalty C (tagging figure 8)
  paper: 1 member; its size is not stated
  caption: ε_eff of the one SVM of figure 4 against its penalty C, on training and on test events.
components:
  title: Principal components (tagging figure 9)
  paper: up to 5 components for the Gaussian map; the ensemble's size is not stated
  caption: >-
    ε_eff against the number of principal components that an ensemble sees, for the deepest circuits
    of figures 5c and 5d, each at the same median K.
depth:
  title: Depth on all features
  caption: >-
    The Gaussian map on every feature against its depth, each at the same median K. The paper
    expects depth to help here, and could not simulate it.
learning_curve:
  title: The learning curve
  caption: >-
    ε_eff against training events, with the processor time on one core to train and to tag an
    event. An ensemble grows by adding members. The paper's ensemble, gaussian, gets only the raw
    features, without charge symmetry. On a first run, the times include compilation.
set_kernel:
  title: From the paper's kernel to a kernel on sets
  caption: >-
    The gain in ε_eff from each step. Each bar adds one change to the model above it, from one
    generation of the paper's ensemble to gaussian_tracks. The gain is in brackets.
set_states:
  title: Sets of qubit states
  caption: >-
    ε_eff of the ensemble on sets of tracks, with each track as a Gaussian state or as the state
    of the paper's qubit circuit.
shots:
  title: Shots
  caption: >-
    ε_eff when each overlap, in training and in tagging, is estimated from a number of shots, as
    hardware would have to.
vqc_layers:
  title: VQC layers (aperture figure 6)
  paper: 1,000 training particles, 1,000 evaluations, 10 runs
  caption: >-
    Accuracy of the VQC on the simple dataset against its number of layers. With one layer the
    measured qubit does not depend on the first feature, x.
training_size:
  title: Training size (aperture figure 7)
  paper: up to 2,000 training particles, 3,000 evaluations, 10 runs
  caption: >-
    Accuracy on the complex dataset against training particles. The raw read-out compares P(1) with
    ½, as the paper does. The default passes P(1) through a fitted logistic function. ann has the
    paper's layers, and ann_108 has its number of parameters. Both hold out a fifth of their
    particles, to stop training and to choose among their starts.
maps:
  title: Wrong predictions (aperture figure 8)
  paper: 500 and 2,000 training particles, 3,000 evaluations, 1 run
  caption: Where surviving and lost particles started, and the test particles that each model got wrong.
ghz:
  title: A GHZ circuit (aperture figure 9)
  caption: >-
    A three-qubit GHZ circuit and its counts, ideal and with the noise of ibmq_belem. The paper's
    noisy counts are from the device; ours are simulated from its calibration.
noise:
  title: Device noise (aperture Table 1)
  paper: 1,000 training particles, 1,000 evaluations, 10 runs
  caption: >-
    Accuracy of the VQC on the simple dataset, trained and tested under each device's simulated noise.
