# A small analysis wholly on the reference engines: thewalrus, Qiskit, Aer and AT.
# Adding `--config engine=fast` gives the same results within their errors.
engine: reference
tagging:
  n_train: 200
  n_validation: 200
  n_test: 300
  control: false
  importance: []
  run: [gaussian, gaussian_deep, qubit]
  models:
    gaussian: {pca: 8, members: 2, events_per_member: 100, generations: 3}
    gaussian_deep: {pca: 5, members: 2, events_per_member: 100, generations: 3}
    qubit: {kernel: {qubits: 4, layers: 4}, pca: 8, members: 2, events_per_member: 100, generations: 3}
aperture:
  turns: 15  # so few that chaos does not part the two trackers, which would change the particles
  rays: 10
  particles: 400
  n_train: 80
  n_validation: 20
  run: [vqc_angle, vqc_amplitude, gaussian]
  models:
    vqc_angle: {dataset: simple, layers: 2, max_iter: 150}
    vqc_amplitude: {layers: 2, max_iter: 60}
    gaussian: {dataset: simple, members: 1, events_per_member: 80, generations: 3}
