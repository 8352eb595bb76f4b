# What its paper says of each claim that quarkring/studies/claims.py checks. Braces quote
# published.yaml.

One SVM overfits: >-
  nearly perfect on 100,000 training events, and under 12% on test events.
Ensembles double ε_eff: >-
  from {tagging[one_svm][qubit]:.1%} to {tagging[ensemble][qubit]:.1%} with qubits. Its ensemble has
  far more training events than its one SVM; ours have the same.
Boosting adds more: >-
  a further significant gain over the ensemble's first generation.
Gains level off with ensemble size: >-
  little gain beyond 100 members.
C and binning matter little: >-
  C has only a minor effect on one SVM's test score, and equal populations gain little over fixed
  bins.
Depth helps: >-
  highly beneficial on five principal components, at a fixed scale; expected on all features.
More components help: >-
  steady gains with more principal components.
Gaussian beats qubit: >-
  {tagging[ensemble][gaussian]:.1%} against {tagging[ensemble][qubit]:.1%}.
Ensembles come close to a BDT: >-
  {tagging[ensemble][gaussian]:.1%} against {tagging[classical][bdt]:.1%} for Belle II's BDT, on
  other events.
VQC accuracy levels off after two layers: >-
  further layers add little.
Angle beats amplitude encoding: >-
  at every training size.
The VQC beats the ANN at every training size: >-
  {aperture[vqc]:.1%} against {aperture[ann]:.1%} from 2,000 particles, and by more from fewer.
Noise makes no significant difference: >-
  {aperture[table_1][ideal][0]:.1%} without noise and at least {aperture[table_1][belem][0]:.1%}
  with it, so we allow 3 points.
