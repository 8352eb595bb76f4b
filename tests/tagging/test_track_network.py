"""The parts of the track tagger, each against something that shares no code with it."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from thewalrus import symplectic
from thewalrus.quantum import fidelity
from track_samples import DEEP, toy_events

from quarkring.learn.track_names import track_features
from quarkring.quantum.gaussian.landmarks import Landmarks
from quarkring.tagging.track_tagger.context import CONTEXT, OWN, describe
from quarkring.tagging.track_tagger.encoding import TrackEncoding
from quarkring.tagging.track_tagger.network import Network


def random_landmarks(rng, modes, count, columns=None):
    sharpness = rng.uniform(-3, 0, (modes, columns or count)) - np.log(modes) / 2
    return Landmarks(rng.normal(size=(modes, count)).astype("f4"), sharpness.astype("f4"))


@given(st.integers(1, 5), st.integers(1, 18), st.integers(0, 6), st.integers(0, 99))
def test_engines_agree_at_any_size(modes, count, points, seed):
    rng = np.random.default_rng(seed)
    landmarks, rows = random_landmarks(rng, modes, count), rng.normal(size=(points, modes))
    fast = landmarks.overlaps(rows)
    assert fast == pytest.approx(landmarks.overlaps(rows, "reference"), abs=1e-6)


def test_overlaps_are_fidelities_of_the_documented_states():
    rng = np.random.default_rng(0)
    landmarks, point = random_landmarks(rng, 3, 4), rng.normal(size=3)
    expected = []
    for centre, r in zip(landmarks.centre.T, landmarks.squeezing.T, strict=True):
        coherent, displaced = (np.append(x / landmarks.unit, [0, 0, 0]) for x in (point, centre))
        covariance = np.diag(np.exp(np.append(2 * r, -2 * r)))
        overlap = fidelity(coherent, symplectic.vacuum_state(3)[1], displaced, covariance)
        expected.append(overlap.real * np.cosh(r).prod())
    assert landmarks.overlaps(point[None])[0] == pytest.approx(expected, abs=1e-6)


def test_engines_agree_when_many_modes_are_squeezed_hard():
    rng = np.random.default_rng(0)
    landmarks, rows = random_landmarks(rng, 60, 3), rng.normal(size=(2, 60))
    landmarks.sharpness[5:, 1:] -= 20  # as a long training leaves the modes that it ignores
    assert landmarks.overlaps(rows) == pytest.approx(
        landmarks.overlaps(rows, "reference"), abs=1e-6
    )


def test_landmarks_of_one_width_are_coherent():
    landmarks = random_landmarks(np.random.default_rng(0), 3, 5, columns=1)
    assert landmarks.squeezing == pytest.approx(np.zeros((3, 5)), abs=1e-12)


def plain_log_odds(parameters, tracks, symmetry, kept):
    """The manual's formulas, an event at a time, in double precision."""

    def overlaps(level, states):
        gaps = states[:, :, None] - parameters[f"centre/{level}"]
        return np.exp(-((np.exp(parameters[f"sharpness/{level}"]) * gaps) ** 2).sum(axis=1))

    last = sum(name.startswith("centre") for name in parameters) - 1
    lists = [tracks.values[a:b].astype(float) for a, b in pairwise(tracks.starts)]
    for event, states in enumerate(zip(lists[::2], lists[1::2], strict=True)):
        for level in range(1, last + 1):
            found = [overlaps(level - 1, each) for each in states]
            sums = [each.sum(axis=0) * (kept[2 * event] if level == last else 1) for each in found]
            shared = (
                np.array([np.append(*sums), np.append(*sums[::-1])]) @ parameters[f"sums/{level}"]
            )
            if level < last:
                own, carried = parameters[f"overlaps/{level}"], parameters[f"states/{level}"]
                states = [shared[q] + found[q] @ own + states[q] @ carried for q in (0, 1)]
        direct, conjugate = overlaps(last, shared) @ parameters["readout"]
        yield direct - symmetry * conjugate


@pytest.mark.parametrize(
    ("landmarks", "symmetry", "squeezing"),
    [((5, 4), True, True), ((16, 7, 4), False, True), ((5, 6, 3, 4), True, False)],
)
def test_gradient_against_finite_differences(landmarks, symmetry, squeezing):
    rng, frame = np.random.default_rng(0), toy_events(12)[0]
    frame.iloc[3] = np.nan
    tracks = TrackEncoding.fit(frame.columns, frame.to_numpy())(frame.to_numpy())
    network = Network.start(tracks, landmarks, 3, rng, symmetry=symmetry, squeezing=squeezing)
    for values in network.parameters.values():
        values += rng.normal(0, 0.2, values.shape)
    kept = np.repeat(rng.choice(np.float32([0, 1.5, 1.5]), (12, landmarks[-2])), 2, axis=0)
    target = rng.normal(size=12).astype("f4")
    exact = {name: values.astype(float) for name, values in network.parameters.items()}

    def loss(name, shift):
        moved = exact | {name: exact[name] + shift}
        return (
            (list(plain_log_odds(moved, tracks, symmetry, kept)) - target.astype(float)) ** 2
        ).sum() / 2

    plain = list(plain_log_odds(exact, tracks, symmetry, np.ones_like(kept)))
    assert network.log_odds(tracks) == pytest.approx(plain, abs=1e-6)
    gradient = network.gradient(tracks, lambda log_odds: log_odds - target, kept)
    assert gradient.keys() == exact.keys()
    for name, found in gradient.items():
        for way in rng.normal(size=(3, *exact[name].shape)):
            slope = (loss(name, 1e-5 * way) - loss(name, -1e-5 * way)) / 2e-5
            assert abs((found * way).sum() - slope) < 1e-3 * np.linalg.norm(found), name


def test_context_against_four_vectors():
    momenta = np.array([[0.3, -1.2, 0.5], [0.4, 0.1, -0.2], [-0.6, 0.7, 0.1]])
    p = np.linalg.norm(momenta, axis=1)
    known = {
        "charge": [1, 1, -1],
        "p": p,
        "cos_theta": momenta[:, 2] / p,
        "phi": np.arctan2(momenta[:, 1], momenta[:, 0]),
        "kaon": [0, 0, 1],
        "dz": [0, 0.03, 0.03],
    }
    slots = defaultdict(lambda: np.zeros((1, 10, 1), np.float32))
    for key in ("lepton", "proton", "no_pixels", "dr", *known):
        slots[key][0, [0, 1, 5], 0] = known.get(key, 0)
    described = (values[0, [0, 1, 5], 0] for values in describe(np, slots))
    found = dict(zip(OWN | CONTEXT, described, strict=True))
    first = {name: values[0] for name, values in found.items()}
    others, energy = momenta[1:].sum(axis=0), np.hypot(p[1:], [0.13957, 0.49368]).sum()
    assert first["others' mass"] == pytest.approx(np.sqrt(energy**2 - others @ others), 1e-4)
    cosine = momenta[0] @ others / p[0] / np.linalg.norm(others)
    assert first["cosine to others' momentum"] == pytest.approx(cosine, 1e-2)
    assert found["missing momentum"] == pytest.approx([np.linalg.norm(momenta.sum(0))] * 3, 1e-5)
    assert found["others' kaon charge"].tolist() == [-1, -1, 0]
    assert np.sign(found["tracks upstream"]).tolist() == [-1, 1, 1]
    assert first["momentum at its vertex"] < found["momentum at its vertex"][1:].min() / 2


def test_quantities_follow_the_variables_that_exist():
    def quantities(variables, **options):
        rows = toy_events(300, variables)[0].to_numpy()
        return set(TrackEncoding.fit(track_features(variables), rows, **options).quantities)

    assert quantities(DEEP) - quantities(DEEP, context=False) == set(CONTEXT)
    without_dz = quantities(tuple(name for name in DEEP if name != "dz"))
    assert without_dz & set(CONTEXT) == {name for name in CONTEXT if "dz" not in CONTEXT[name]}


def test_a_missing_value_differs_from_any_other():
    rows = toy_events(300)[0].to_numpy()
    encoding = TrackEncoding.fit(track_features(DEEP), rows)
    events = np.full((2, 2, len(DEEP), 5), np.nan, np.float32)
    events[:, 0, :, 0] = 0.5
    hits = DEEP.index("nCDCHits")
    events[:, 0, hits, 0] = np.nan, encoding.mean[encoding.quantities.index("nCDCHits")]
    missing, average = encoding(events.reshape(2, -1)).values
    assert np.array(encoding.quantities)[missing != average].tolist() == ["nCDCHits is missing"]
