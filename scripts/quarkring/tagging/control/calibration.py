"""`calibrate_on_control`: ε, w, Δw and μ in bins of r, from the mixing of B mesons."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from quarkring.errors import UserError
from quarkring.learn.weights import event_index
from quarkring.schema import validated
from quarkring.tagging.control.mixing import fit_bin
from quarkring.tagging.control.resolution import TimeModel
from quarkring.tagging.control.spec import DELTA_M, TAU, FitSpec
from quarkring.tagging.efficiency import Bins, checked_column, checked_tags, in_bins

PARAMETERS = ("epsilon", "w", "delta_w", "mu")
FEWEST_EVENTS = 20  # in a bin, counted by their weights
TIME_EDGES = np.array([0, 0.5, 1, 1.5, 2, 2.75, 3.5, 4.5, 6, 8, 12])  # of |Δt| in ps
OTHER_B_MESONS = 521, 531
USUAL_TIMES = 0.1, 10.0  # ps, between which the median of |Δt| lies


@dataclass(frozen=True, repr=False)
class ControlCalibration:
    """What the events of a bin do not determine is NaN, and adds nothing to ε_eff."""

    value: float  # ε_eff
    error: float
    table: pd.DataFrame  # a row for each bin
    # Labelled epsilon_1, w_1, delta_w_1, mu_1, epsilon_2 and so on, then any free resolution.
    covariance: pd.DataFrame
    parameters: pd.Series  # the values, with the same labels
    asymmetry: pd.DataFrame  # measured and fitted, by bin and |Δt|; empty without Δt

    @property
    def reversed(self) -> bool:
        """Whether the tags are clearly wrong more often than right, which ε_eff does not show."""
        pulls = (self.table["w"] - 0.5) / self.table["w_err"]
        share = (self.table["r_mean"] * np.sqrt(self.table["epsilon"].abs()))[pulls.notna()]
        return bool((share * pulls).sum() > 4 * np.linalg.norm(share))

    def __repr__(self) -> str:
        return f"ControlCalibration({self.value:.2%} ± {self.error:.2%})"


def calibrate_on_control(
    qr: ArrayLike,
    signal_flavour: ArrayLike,
    delta_t: ArrayLike | None = None,
    delta_t_err: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    bins: Bins = "belle2",
    *,
    resolution: Sequence[Mapping[str, Any]] | Mapping[str, Any] | None = None,
    tau: float = TAU,
    delta_m: float = DELTA_M,
    event: ArrayLike | None = None,
) -> ControlCalibration:
    """Measure a tagger on events whose other B, the signal, has decayed to a known flavour.

    signal_flavour  positive for a signal B⁰, and negative (or 0 throughout) for an anti-B⁰
    delta_t         in ps. Without it, the fit is of the mixing integrated over time
    delta_t_err     in ps. Without it, Δt is exact, or `resolution` is in ps
    sample_weight   such as sWeights; they may be negative
    resolution      Gaussians, each with `fraction`, `width`, `bias`, `per_event` and `free`. The
                    default is one that is as wide as the event's error
    event           equal for the candidates of one event
    """
    given = {"tau": tau, "delta_m": delta_m, "resolution": resolution or None}
    spec: FitSpec = validated(FitSpec.model_validate, given)
    s = _signs(signal_flavour)
    tags = checked_tags(qr, "qr", len(s))
    weight = checked_column(
        np.ones(len(s)) if sample_weight is None else sample_weight, "sample_weight", len(s)
    )
    if not weight.sum() > 0:
        raise UserError(f"The weights sum to {weight.sum():g}; that must be the signal's yield.")
    time = _time_model(spec, delta_t, delta_t_err, weight)
    if time:
        cosine, (scores, by_resolution) = time.cosine(time.values), time.derivatives()
    else:
        cosine = np.full(len(s), 1 / (1 + (spec.tau * spec.delta_m) ** 2))
        scores = by_resolution = np.zeros((len(s), 0))
    resolution_shifts = weight[:, None] * scores @ np.linalg.pinv((scores.T * weight) @ scores)

    edges, which, untagged = in_bins(tags, bins, weight)
    q, count = np.sign(tags) * ~untagged, len(edges) - 1
    values, amplitudes = np.full((count, 4), np.nan), np.full(count, np.nan)
    values[:, 0] = np.bincount(which, weight, count) / weight.sum()
    # Each event's shift of the parameters is `own`, in its bin alone, plus `common @ spread`.
    own, common = np.zeros((len(s), 4)), np.column_stack([weight / weight.sum(), resolution_shifts])
    own[:, 0], spread = common[:, 0], np.zeros((common.shape[1], count, 4))
    spread[0, :, 0] = -values[:, 0]
    for number in range(count):
        rows = np.flatnonzero(which == number)
        enough = weight[rows].sum() > np.sqrt(FEWEST_EVENTS * weight[rows] @ weight[rows])
        events = q[rows], s[rows], cosine[rows], by_resolution[rows], weight[rows]
        if fit := enough and fit_bin(*events):
            values[number, 1:], own[rows, 1:] = fit.values, fit.shifts
            amplitudes[number] = fit.amplitude
            spread[1:, number, 1:] = fit.by_resolution.T
    if np.isnan(amplitudes).all():
        raise UserError(
            f"No bin of r has the {FEWEST_EVENTS} events that its fit needs, counted by their "
            "weights. Give more events, or use fewer bins."
        )
    if (left_out := values[np.isnan(amplitudes), 0].sum()) > 0.01:
        text = f"Bins with {left_out:.0%} of the events could not be fitted; use fewer bins."
        warnings.warn(text, stacklevel=2)
    covariance = _covariance(which, own, common, spread, event_index(event, len(s)))

    names = [f"{name}_{number + 1}" for number in range(count) for name in PARAMETERS]
    parameters = pd.Series(
        [*values.ravel(), *(time.values if time else [])], names + (time.names if time else [])
    )
    table, error = _table(edges, values, covariance, which, np.abs(tags), weight)
    covariance[np.add.outer(parameters.isna().to_numpy(), parameters.isna().to_numpy())] = np.nan
    result = ControlCalibration(
        float(table["eff"].sum()),
        error,
        table,
        pd.DataFrame(covariance, parameters.index, parameters.index),
        parameters,
        _asymmetry(time, which, -q * s, amplitudes[which] * cosine, weight),
    )
    if result.reversed:
        text = "The tags are wrong more often than right. Check the signs of qr and signal_flavour."
        warnings.warn(text, stacklevel=2)
    if tags.min() >= 0 and tags.max() > tags.min():
        warnings.warn("qr is never negative. Give a probability P as 2P − 1.", stacklevel=2)
    return result


def _signs(signal_flavour: ArrayLike) -> np.ndarray:
    flavour = checked_column(signal_flavour, "signal_flavour")
    found = np.unique(flavour)
    if not len(found):
        raise UserError("signal_flavour is empty; a calibration needs events.")
    if np.isin(np.abs(found), OTHER_B_MESONS).any():
        raise UserError(
            "signal_flavour has the PDG code of a charged or a strange B meson. The fit describes "
            "the mixing of B⁰ mesons, so give a sample of those."
        )
    if len(found) != 2 or found[1] <= 0 or found[0] not in (0, -found[1]):
        raise UserError(
            f"signal_flavour has the values {', '.join(f'{value:g}' for value in found[:6])}. It "
            "needs both flavours and nothing else: +1 or 511 for B⁰, and −1, −511 or 0 for anti-B⁰."
        )
    return np.where(flavour > 0, 1, -1)


def _time_model(
    spec: FitSpec, delta_t: ArrayLike | None, error: ArrayLike | None, weight: np.ndarray
) -> TimeModel | None:
    if delta_t is None:
        if error is not None or spec.resolution:
            raise UserError("An error or a resolution of Δt is given, but no delta_t.")
        return None
    times = checked_column(delta_t, "delta_t", len(weight))
    if not USUAL_TIMES[0] < (median := np.median(np.abs(times))) < USUAL_TIMES[1]:
        raise UserError(f"The median of |delta_t| is {median:.3g}; give Δt in ps.")
    if error is None:
        error = 1.0 if spec.resolution else 0.0
    errors = checked_column(
        np.full(len(times), error) if np.ndim(error) == 0 else error, "delta_t_err", len(times)
    )
    if errors.min() < 0 or np.median(errors) > USUAL_TIMES[1]:
        raise UserError("delta_t_err must be in ps, and never negative; cut away failed fits.")
    return TimeModel.fit(spec, times, errors, weight)


def _covariance(
    which: np.ndarray,
    own: np.ndarray,
    common: np.ndarray,
    spread: np.ndarray,
    event: np.ndarray | None,
) -> np.ndarray:
    """Σ shift × shiftᵀ over the events, which is H⁻¹(Σ weight² g gᵀ)H⁻¹."""
    shared, size = len(spread), spread[0].size
    columns = np.column_stack(
        [
            4 * which.astype(int)[:, None] + np.arange(4),
            np.tile(size + np.arange(shared), (len(own), 1)),
        ]
    )
    rows = np.repeat(np.arange(len(own)) if event is None else event, 4 + shared)
    entries = np.column_stack([own, common]).ravel()
    shifts = csr_array((entries, (rows, columns.ravel())), (len(own), size + shared))
    combining = np.delete(np.eye(size + shared), size, axis=1)
    combining[size:, :size] = spread.reshape(shared, size)
    return np.asarray(combining.T @ (shifts.T @ shifts).toarray() @ combining)


def _table(
    edges: np.ndarray,
    values: np.ndarray,
    covariance: np.ndarray,
    which: np.ndarray,
    r: np.ndarray,
    weight: np.ndarray,
) -> tuple[pd.DataFrame, float]:
    """The table, and the error of ε_eff."""
    count, (epsilon, w, *_) = len(values), values.T
    errors = (
        np.sqrt(covariance.diagonal()[: values.size].clip(0)).reshape(values.shape) + 0 * values
    )
    table = {"r_low": edges[:-1], "r_high": edges[1:], "events": np.bincount(which, None, count)}
    for name, value, error in zip(PARAMETERS, values.T, errors.T, strict=True):
        table |= {name: value, f"{name}_err": error}
    dilution, by_bin = 1 - 2 * w, np.zeros((count, count, 4))
    by_bin[range(count), range(count), :2] = np.nan_to_num([dilution**2, -4 * epsilon * dilution]).T
    slopes = by_bin.reshape(count, -1)
    of_bins = slopes @ covariance[: values.size, : values.size] @ slopes.T
    table |= {"eff": epsilon * dilution**2, "eff_err": np.sqrt(of_bins.diagonal()) + 0 * w}
    table["r_mean"] = np.bincount(which, weight * r, count) / (epsilon * weight.sum() + 0 * w)
    return pd.DataFrame(table), float(np.sqrt(of_bins.sum()))


def _asymmetry(
    time: TimeModel | None,
    which: np.ndarray,
    opposite: np.ndarray,
    fitted: np.ndarray,
    weight: np.ndarray,
) -> pd.DataFrame:
    """(opposite − same)/(opposite + same) flavours, and what the fit expects of the same events."""
    columns = ["bin", "delta_t", "asymmetry", "asymmetry_err", "fitted"]
    times, rows = np.abs(time.delta_t) if time else np.empty(0), []
    cells = pd.DataFrame({"bin": which[: len(times)], "time": np.digitize(times, TIME_EDGES)})
    for (number, interval), chosen in cells.groupby(["bin", "time"]).indices.items():
        own = weight[chosen]
        if interval < len(TIME_EDGES) and own.sum() > np.sqrt(5 * own @ own):
            share = own / own.sum()
            found = share @ opposite[chosen]
            error = np.linalg.norm(share * (opposite[chosen] - fitted[chosen]))
            rows.append(
                (int(number) + 1, share @ times[chosen], found, error, share @ fitted[chosen])
            )
    return pd.DataFrame(rows, columns=columns)
