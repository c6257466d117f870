"""NannyML's side of monitoring.py. It runs in NannyML's own environment."""

import json
import sys
import time

import nannyml
import pandas as pd

reference, analysis = map(pd.read_parquet, sys.argv[1:3])
label, fields = sys.argv[3], sys.argv[4:]
periods = {"timestamp_column_name": "day", "chunk_period": "M"}
scores = {"y_pred_proba": "probability", "y_true": label, "metrics": ["roc_auc"]}

began = time.process_time()
estimator = nannyml.CBPE(problem_type="classification_binary", **scores, **periods).fit(reference)
estimates = estimator.estimate(analysis).filter(period="analysis").to_df()["roc_auc", "value"]
estimating = time.process_time() - began

kinds = {"continuous_methods": ["jensen_shannon"], "categorical_methods": ["jensen_shannon"]}
drift = nannyml.UnivariateDriftCalculator([*fields, "probability"], **kinds, **periods)
drift.fit(reference).calculate(analysis)
print(json.dumps([estimates.tolist(), estimating, time.process_time() - began]))
