# The published sizes and settings. docs/results/performance.md gives their cost.
tagging:
  n_train: 10000000
  n_test: 50000
  run: [gaussian, qubit, gaussian_tracks, tracks, bdt, dnn]
  models:
    gaussian:
      kernel: {map: gaussian, depth: 1, beta: 0.1, scale: 1}
      members: 200
      events_per_member: 50000
      choose_generations: false
    qubit:
      kernel: {map: qubit, qubits: 10, layers: 52, scale: 0.1}
      members: 200
      events_per_member: 50000
      choose_generations: false
    # The other models keep to a million events, to fit in a laptop's memory.
    gaussian_tracks: {members: 500}
    tracks: {events: 1000000}
    bdt: {events: 1000000}
    dnn: {events: 1000000}
# The aperture study's own models have the published sizes by default.
# Where a paper gives no list of the values that it scanned, those below span its text's range.
studies:
  n_test: null
  n_validation: null
  scans:
    overfitting:
      fixed: {events_per_member: 2000}
      vary: {events: [2000, 10000, 20000, 50000]}  # the paper goes on to 100,000
    boosting:
      fixed: {members: 200}
      vary: {generations: &all [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]}
      by: {events_per_member: [2000, 10000, 50000]}
    qubit_depth:
      fixed: &five {members: 200, events_per_member: 2000}
      vary: {generations: *all}
    gaussian_depth:
      fixed: *five
      vary: {generations: *all}
      by: {kernel.depth: [1, 2, 3, 4, 5, 6]}
    ensemble_size:
      fixed: {events_per_member: 50000}
      vary: {members: [1, 2, 5, 10, 20, 50, 100, 200]}
    penalty:
      fixed: {events: 20000}
    components:
      fixed: *five
      vary: {pca: [2, 3, 4, 5, 20]}
    depth:
      fixed: {members: 20, events_per_member: 2000}
      vary: {kernel.depth: [1, 2, 3, 4, 5, 6]}
    learning_curve:
      vary: {events: [10000, 50000, 200000, 1000000]}
    shots:
      fixed: {members: 20, events_per_member: 2000}
    vqc_layers: {repeats: 10}
    training_size:
      models:
        - {model: vqc_angle, encoding: angle}
        - {model: vqc_angle, label: "vqc_angle, raw read-out", readout: raw}
        - {model: vqc_amplitude, encoding: amplitude}
        - {model: vqc_amplitude, label: "vqc_amplitude, raw read-out", readout: raw}
        - ann
        - ann_108
      vary: {events: [100, 300, 500, 1000, 2000]}
      repeats: 10
    noise: {repeats: 10}
