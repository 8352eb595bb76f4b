# Every rule at toy size, to check an installation. The scores mean nothing.
tagging:
  n_train: 2000
  n_validation: 1000
  n_test: 1000
  control: {n_events: 2000}
  models:
    gaussian: {members: 4, events_per_member: 200, generations: 3, choose_generations: false}
    gaussian_deep: {members: 2, events_per_member: 100, generations: 3, n_test: 500}
    qubit: {kernel: {qubits: 5, layers: 26}, members: 2, events_per_member: 200, generations: 3}
    gaussian_tracks: {kernel: {landmarks: 32}, events_per_member: 500, generations: 2}
    tracks: {landmarks: [16, 16, 16], modes: 8, epochs: 2}
    bdt: {trees: 30}
    dnn: {hidden: [16], epochs: 5}
aperture:
  turns: 50
  rays: 10
  on_builtin:
    errors: {seeds: 1}
    lifetime: {positions: 4}
    frequency_map: {points: 8, turns: 64, seeds: 0}
  particles: 400
  n_train: 160
  n_validation: 60
  models:
    vqc_angle: {dataset: simple, max_iter: 100}
    vqc_amplitude: {max_iter: 100}
    vqc_lbfgs: {max_iter: 10}
    gaussian: {dataset: launch, members: 2, events_per_member: 80, generations: 3}
    ann: {epochs: 50, starts: 1}
    ann_108: {epochs: 50, starts: 1}
studies:
  run: [wigner, binning, ghz, circuits, overfitting, boosting, learning_curve, training_size, maps]
  scans:
    overfitting: {fixed: {events_per_member: 200}, vary: {events: [400]}}
    boosting: {fixed: {members: 2}, vary: {generations: [1, 3]}, by: {events_per_member: [200]}}
    learning_curve: {models: [gaussian, bdt], vary: {events: [800, 2000]}}
    training_size: {models: [vqc_amplitude, ann], vary: {events: [160]}, repeats: 2}
    maps: {vary: {events: [160]}}
