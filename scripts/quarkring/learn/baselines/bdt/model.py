"""The boosted decision trees of LightGBM, stopped early on validation rows."""

from functools import cached_property
from typing import Any

import lightgbm
import numpy as np
from scipy.special import logit

from quarkring.fast.threads import thread_count
from quarkring.learn.baselines.model import BaselineModel, ValidationLoss
from quarkring.learn.dataset import Rows
from quarkring.learn.model import Settings
from quarkring.progress import progress


def _suited(settings: Settings, rows: int, columns: int) -> Settings:
    """With a value for each `auto`: the tuned one for a large table, and less for a small one."""
    min_leaf = min(max(rows // 20, 2), 200)
    values = {"min_leaf": min_leaf, "l2": 30 * (min_leaf / 200) ** 2}
    values["feature_fraction"] = min(max(0.4, 4 / columns), 1)
    return {**settings, **{key: value for key, value in values.items() if settings[key] == "auto"}}


class BDTModel(BaselineModel):
    is_tree = True

    @classmethod
    def train(
        cls, settings: Settings, rows: Rows, validation: np.ndarray, loss: ValidationLoss
    ) -> dict[str, np.ndarray]:
        settings = _suited(settings, *rows.features.shape)
        parameters = {
            "objective": "binary",
            "metric": "None",
            "learning_rate": settings["learning_rate"],
            "num_leaves": settings["leaves"],
            "min_data_in_leaf": settings["min_leaf"],
            "feature_fraction": settings["feature_fraction"],
            "lambda_l2": settings["l2"],
            "max_bin": settings["bins"],
            "extra_trees": settings["random_cuts"],
            "seed": settings["seed"],
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": thread_count(),
            "verbose": -1,
        }

        def metric(probability: np.ndarray, _: lightgbm.Dataset) -> tuple[str, float, bool]:
            return "loss", loss(logit(np.clip(probability, 1e-15, 1 - 1e-15))), False

        with progress(what="training", unit="trees at most", total=settings["trees"]) as bar:
            booster = lightgbm.train(
                parameters,
                lightgbm.Dataset(rows.features, rows.label > 0, weight=rows.relative_weight),
                settings["trees"],
                valid_sets=[lightgbm.Dataset(validation)],
                feval=metric,
                callbacks=[
                    lightgbm.early_stopping(settings["patience"], verbose=False),
                    lambda _: bar.update(),
                ],
            )
        return {"trees": np.frombuffer(booster.model_to_string().encode(), np.uint8)}

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.state["trees"].tobytes().decode())

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self._booster.predict(rows, raw_score=True, num_threads=thread_count()))

    def traced_log_odds(self, xp: Any, rows: Any) -> Any:
        return xp.sum_of_trees(
            rows, [tree["tree_structure"] for tree in self._booster.dump_model()["tree_info"]]
        )


MODEL = BDTModel
