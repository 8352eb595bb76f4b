"""The charged particles that leave tracks. Masses are in GeV."""

import numpy as np

# In the order of the detector file's SPECIES.
ELECTRON, MUON, PION, KAON, PROTON = range(5)
NOTHING = -1
PDG_CODES = np.array([11, 13, 211, 321, 2212])
MASSES = np.array([0.000510999, 0.1056584, 0.1395704, 0.493677, 0.9382721])
