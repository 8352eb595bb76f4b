"""The tables of every tagger's fit to the control sample."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from quarkring.errors import UserError
from quarkring.tagging.control.calibration import calibrate_on_control
from quarkring.tagging.control.spec import TRUTH, ControlSpec, FitSpec
from quarkring.tagging.efficiency import tagging_efficiency


def control_tables(
    sample: pd.DataFrame,
    taggers: Mapping[str, np.ndarray],
    simulated: Mapping[str, pd.DataFrame],
    spec: ControlSpec,
) -> dict[str, pd.DataFrame]:
    """`taggers` has each one's qr of the sample, and `simulated` its tagged test events."""
    options = spec.model_dump(include={*FitSpec.model_fields, "bins"}) | {"event": sample["event"]}
    columns = [sample.get(name) for name in ("delta_t", "delta_t_err", "weight")]
    parts: dict[str, dict[str, pd.DataFrame]] = {}
    for name, qr in taggers.items():
        try:
            fit = calibrate_on_control(qr, sample["signal_flavour"], *columns, **options)
        except UserError as error:
            raise UserError(f"tagging.control, for {name}: {error}") from None
        edges, tags = [0, *fit.table["r_high"]], simulated[name]
        w, eff = tagging_efficiency(
            tags["flavour"], tags["qr"], edges, tags["weight"], tags["event"]
        ).mean_of_flavours()
        row: dict[str, Any] = {"events": len(sample), "eff": fit.value, "eff_err": fit.error}
        row |= {"simulated_eff": eff.value[0], "simulated_eff_err": np.sqrt(eff.variance[0])}
        row["fitted_share"] = fit.table["epsilon"][fit.table["w"].notna()].sum()
        row["reversed"] = fit.reversed
        bins = fit.table.assign(simulated_w=w.value, simulated_w_err=np.sqrt(w.variance))
        if TRUTH in sample:
            signal = sample[TRUTH].to_numpy() != 0
            w, eff = tagging_efficiency(sample[TRUTH][signal], qr[signal], edges).mean_of_flavours()
            bins["true_w"], pulls = w.value, (bins["w"] - w.value) / bins["w_err"]
            row |= {
                "true_eff": eff.value[0],
                "true_chi2": (pulls**2).sum(),
                "true_bins": pulls.count(),
            }
        labelled = fit.covariance.assign(value=fit.parameters)[["value", *fit.parameters.index]]
        tables = {"summary": pd.DataFrame([row]), "bins": bins, "asymmetry": fit.asymmetry}
        tables["covariance"] = labelled.reset_index(names="parameter")
        for table, own in tables.items():
            parts.setdefault(table, {})[name] = own
    return {
        table: pd.concat(own, names=["model"]).reset_index("model") for table, own in parts.items()
    }
