# The papers' claims, and the comparisons that test each; docs/studies.md gives the method.
#
# A check takes each point of a study that `of` describes, less the point that `less` makes of it,
# `times` over. The difference must lie `above` or `below` a bound. A point has a `line`, its value
# `x` of the varied key, its value `by`, and the `rows` that score it. A check must find
# `at_least` so many pairs, cannot fail at an x below `fails_from`, and as a `control` has no say in
# the verdict. `paper` may quote published.yaml.

- claim: One SVM overfits
  paper: nearly perfect on 100,000 training events, and under 12% on test events.
  checks:
    - study: overfitting
      says: "{x} events: training events, less twice test events"
      of: {line: one SVM, x: largest, rows: train}
      less: {rows: test}
      times: 2
      above: 0

- claim: Ensembles double ε_eff
  paper: >-
    from {tagging[one_svm][qubit]:.1%} to {tagging[ensemble][qubit]:.1%} with qubits. Its ensemble
    has far more training events than its one SVM; ours have the same.
  checks:
    - study: overfitting
      says: "{x} events: the ensemble, less twice one SVM"
      of: {line: boosted ensemble, x: largest}
      less: {line: one SVM}
      times: 2
      above: 0
    - study: overfitting
      says: "the ensemble, less twice one SVM by its margin"
      control: true
      of: {line: boosted ensemble, x: largest}
      less: {line: "one SVM, by its margin"}
      times: 2
      above: 0

- claim: Boosting adds more
  paper: a further significant gain over the ensemble's first generation.
  checks:
    - study: boosting
      says: "{line}, {by} events a member: generation {x} less {other_x}"
      at_least: 2
      of: {x: largest, by: largest}
      less: {x: smallest}
      above: 0

- claim: Gains level off with ensemble size
  paper: little gain beyond 100 members.
  checks:
    - study: ensemble_size
      says: "{line}: {x} members less {other_x}"
      at_least: 2
      fails_from: 200
      of: {x: largest}
      less: {x: half}
      below: 0.01

- claim: C and binning matter little
  paper: C has only a minor effect on one SVM's test score, and equal populations gain little over fixed bins.
  checks:
    - study: penalty
      says: "one SVM: C = {x} less C = 1"
      at_least: 2
      of: {line: one SVM}
      less: {x: 1}
      above: -0.02
      below: 0.02
    - study: binning
      says: equal populations less fixed bins
      of: {line: equal populations}
      less: {line: fixed bins}
      above: -0.01
      below: 0.01

- claim: Depth helps
  paper: highly beneficial on five principal components, at a fixed scale; expected on all features.
  checks:
    - study: qubit_depth
      says: "qubit, {line}: {by} layers less {other_by}"
      of: {line: fixed scale, x: largest, by: largest}
      less: {by: smallest}
      above: 0
    - study: gaussian_depth
      says: "Gaussian, {line}: depth {by} less {other_by}"
      of: {line: fixed scale, x: largest, by: largest}
      less: {by: smallest}
      above: 0
    - study: qubit_depth
      says: "qubit, {line}: {by} layers less {other_by}"
      control: true
      of: {line: equal median K, x: largest, by: largest}
      less: {by: smallest}
      above: 0
    - study: gaussian_depth
      says: "Gaussian, {line}: depth {by} less {other_by}"
      control: true
      of: {line: equal median K, x: largest, by: largest}
      less: {by: smallest}
      above: 0
    - study: depth
      says: "Gaussian, all features: depth {x} less {other_x}"
      control: true
      of: {x: largest}
      less: {x: smallest}
      above: 0

- claim: More components help
  paper: steady gains with more principal components.
  checks:
    - study: components
      says: "{line}: {x} components less {other_x}"
      at_least: 4
      of: {}
      less: {x: half}
      above: 0

- claim: Gaussian beats qubit
  paper: "{tagging[ensemble][gaussian]:.1%} against {tagging[ensemble][qubit]:.1%}."
  checks:
    - study: boosting
      says: "{by} events a member: Gaussian less qubit"
      of: {line: gaussian, x: largest, by: largest}
      less: {line: qubit}
      above: 0

- claim: Ensembles come close to a BDT
  paper: >-
    {tagging[ensemble][gaussian]:.1%} against {tagging[classical][bdt]:.1%} for Belle II's BDT, on
    other events.
  checks:
    - study: learning_curve
      says: "{x} events: the Gaussian ensemble less the BDT, which also gets context and symmetry"
      of: {line: gaussian, x: largest}
      less: {line: bdt}
      above: -0.02

- claim: VQC accuracy levels off after two layers
  paper: further layers add little.
  checks:
    - study: vqc_layers
      says: "{x} layers less 2"
      at_least: 5
      of: {x: {over: 2}}
      less: {x: 2}
      below: 0.02

- claim: Angle beats amplitude encoding
  paper: at every training size.
  checks:
    - study: training_size
      says: "{x} particles: angle less amplitude"
      at_least: 3
      of: {line: vqc_angle}
      less: {line: vqc_amplitude}
      above: 0
    - study: training_size
      says: "{x} particles: the same with the raw read-out"
      control: true
      of: {line: "vqc_angle, raw read-out", x: largest}
      less: {line: "vqc_amplitude, raw read-out"}
      above: 0

- claim: The VQC beats the ANN at every training size
  paper: "{aperture[vqc]:.1%} against {aperture[ann]:.1%} from 2,000 particles, and by more from fewer."
  checks:
    - study: training_size
      says: "{x} particles: VQC less {other}"
      at_least: 3
      of: {line: vqc_angle}
      less: {line: ann}
      above: 0
    - study: training_size
      says: "{x} particles: VQC less {other}"
      at_least: 3
      of: {line: vqc_angle}
      less: {line: ann_108}
      above: 0

- claim: Noise makes no significant difference
  paper: >-
    {aperture[table_1][ideal][0]:.1%} without noise and at least {aperture[table_1][belem][0]:.1%}
    with it, so we allow 3 points.
  checks:
    - study: noise
      says: "{x} less ideal"
      at_least: 3
      of: {}
      less: {x: null}
      above: -0.03
      below: 0.03
