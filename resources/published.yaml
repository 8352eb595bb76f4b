# Published figures, shown as context. Neither paper's data is public, so none is a target for ours.

# West, Sevior and Usman, arXiv:2305.02729, on Belle II's own simulation; ε_eff as fractions.
tagging:
  one_svm: {qubit: 0.146, gaussian: 0.140}
  ensemble: {qubit: 0.280, gaussian: 0.292}  # 200 boosted members of 50,000 events
  classical: {bdt: 0.300, dnn: 0.288}        # Belle II's taggers on collision data, as it quotes
  table_1:
    w: [0.482, 0.400, 0.272, 0.158, 0.091, 0.043, 0.015]
    epsilon: [0.159, 0.215, 0.292, 0.120, 0.103, 0.074, 0.036]

# "Application of quantum machine learning using variational quantum classifier in accelerator
# physics", arXiv:2506.06662, on the Wuhan Photon Source's low-energy ring; means of ten runs.
ring: {energy_gev: 1.5, cells: 8, circumference_m: 180, emittance_pm: 238.4, particles: 5000, survivors: 2546}
aperture:
  vqc: 0.953  # 2,000 samples of the complex dataset
  ann: 0.949
  table_1:    # 1,000 samples of the simple dataset: accuracy and its error, as printed
    ideal: [0.717, 0.223]
    lima: [0.688, 0.022]
    belem: [0.686, 0.028]
    lagos: [0.692, 0.018]
