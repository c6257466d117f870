"""AutoGluon's side of against_trees.py. It runs in AutoGluon's own environment, on one core."""

import json
import os
import sys
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

folder, label, seconds = sys.argv[1:]
train, test = (pd.read_parquet(f"{folder}/{side}.parquet") for side in ("train", "test"))
predictor = TabularPredictor(label, eval_metric="roc_auc", path=f"{folder}/models", verbosity=0)
predictor.fit(
    train,
    presets="best",
    time_limit=float(seconds),
    num_cpus=1,
    dynamic_stacking=False,
    ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
)
result = {"test": {"auc": predictor.evaluate(test)["roc_auc"]}, "models": predictor.model_names()}
with Path(folder, "result.json").open("w") as file:
    json.dump(result | {"seconds": sum(os.times()[:4])}, file)
