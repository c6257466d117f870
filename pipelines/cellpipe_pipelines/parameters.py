"""Each pipeline's parameters, with the descriptions and defaults of Kubeflow's form."""

from inspect import Parameter
from typing import Any

from cellpipe.errors import CellpipeError, listing

_OF_ALL = {
    "data": "A CSV, TSV or Parquet file, folder or glob, or table:db.name.",
    "related": "Related tables, as NAME=DATA with commas between them.",
    "settings": "Any other settings: a YAML file's URI, or YAML text such as {dna: {steps: 500}}.",
    "work_root": "A folder that all pods reach, such as s3://bucket/work. Empty: the secret's.",
    "tracking_uri": "The MLflow server. Empty: the secret's MLFLOW_TRACKING_URI.",
    "spark_master": "spark://host:7077 or k8s://https://kubernetes.default.svc. Empty: the pod.",
    "secret": "The Kubernetes secret with the S3 and MLflow variables.",
    "memory": "Memory for each pod that handles the table.",
    "cpu": "CPU cores for each pod that handles the table.",
    "disk": "Scratch disk for each pod that handles the table without a GPU.",
}
_OF_GPUS = {
    "gpu_count": "GPUs for each training step, which uses them all; 0 trains on the CPU.",
    "gpu_type": "The GPU's resource name in Kubernetes.",
    "tolerations": "Tolerations of the training pods.",
}
_OF_FIELDS = {
    "label": "The column to predict. It has classes, or is a number.",
    "positive": "The label's positive value, unless it is 1, yes or true.",
    "objective": "binary (the default), multiclass, or regression for a number.",
    "weight": "The column that says how much each row counts.",
    "base_rate": "The true share of positives, such as 0.068, if the data has another.",
    "drop": "Columns to leave out, with commas between them.",
    "keep": "Columns that the filters must keep, with commas between them.",
    "categorical": "Columns of numbers to treat as categories, with commas between them.",
    "key": "The column that names the client, where its rows recur. Empty: looked for.",
    "time_column": "The column of each row's time. In training, the latest validate and test.",
    "separator": "The separator of a text table, such as ; or tab. Empty: detected.",
    "preset": "paper takes the CELL paper's constants. Empty: constants that suit the table.",
    "max_fields": "The most input columns that the model may have. Empty: 36, or more if they pay.",
    "max_pairs": "The most pairs of fields that the search may keep. Empty: 64.",
}
_OF_TRAINING = {
    "valid": "Validation data. Empty: split off from the data.",
    "test": "Test data. Empty: split off from the data, unless valid is given.",
    "out": "Where the result's folder goes. If it may be empty: inside the work folder.",
    "seed": "Seeds the training, not the split. Empty: 0.",
    "horizon": "How long a label takes to be known, such as 365d. Younger rows are left out.",
    "effort": "Scales the time spent, from 0.1 to 10. Empty: 1.",
}
_OF_VERSIONS = {
    "name": "The registered model's name. Empty: cellpipe.",
    "window": "Use only the latest rows by the time column, such as 90d.",
    "promote": "auto (the default) moves champion when the gate passes; manual waits for you.",
    "time_limit": "How long the run may take, such as 10m or 2h. Empty: no limit.",
    "force": "Train even if a registered version has the same data and settings.",
}
_OF_ONE_MODEL = {
    "model_name": "The model to train, from `cellpipe models`. Empty: cell.",
    "monotone": "Fields that may move the score one way only, such as late=up,income=down.",
    "protected": "Columns that are no inputs and whose groups are compared, such as sex,age.",
    "segment": "Also give the figures for each value of this column.",
}
_OF_COMPARING = {
    "models": "Models beside cell, with commas between them. Empty: 26, and CELL's ablations.",
    "seeds": "Runs of each model.",
}
_OF_A_TRAINED_MODEL = {
    "model": "A registered model, such as models:/cellpipe@champion, or a run's folder.",
    "keys": "Columns to copy beside the scores, or to join labels by, with commas between them.",
}
_OF_SCORING = {
    "scores": "The .csv or .parquet file to write.",
    "explain": "Add this many fields that moved each score most.",
    "adverse": "Give only the reasons that count against the client.",
    "reason_codes": "The URI of your wording of reasons: CSV with field,code,text.",
    "with_version": "Add the model's version to each row.",
    "log": "Also keep each row's inputs and score in this folder, by day.",
    "log_days": "Remove the log's older days. 0 keeps them all.",
}
_OF_MONITORING = {
    "every": "The length of a period: day, week, month or quarter.",
    "labels": "A table of the keys and the label, unless the data has the label.",
    "by": "Also give the figures for each value of this column.",
    "since": "Leave out the rows before this date.",
    "retrain_data": "The table to retrain the champion on when an alert is open. Empty: never.",
    "retrain_settings": "As settings, for that retraining.",
}
_OF_MONITORING |= {name: _OF_VERSIONS[name] for name in ("window", "promote")}
_OF_MONITORING |= {"out": _OF_TRAINING["out"], "time_column": _OF_FIELDS["time_column"]}

DESCRIPTIONS = {
    "train": _OF_ALL | _OF_GPUS | _OF_FIELDS | _OF_TRAINING | _OF_VERSIONS | _OF_ONE_MODEL,
    "retrain": _OF_ALL | _OF_GPUS | _OF_TRAINING | _OF_VERSIONS,
    "compare": _OF_ALL | _OF_GPUS | _OF_FIELDS | _OF_TRAINING | _OF_COMPARING,
    "score": _OF_ALL | _OF_A_TRAINED_MODEL | _OF_SCORING,
    "monitor": _OF_ALL | _OF_GPUS | _OF_A_TRAINED_MODEL | _OF_MONITORING,
    "doctor": _OF_ALL | _OF_GPUS | {"out": "A run's folder to check too."},
}

# Any other parameter is a text, and empty by default.
_DEFAULTS: dict[str, Any] = {
    "secret": "cellpipe",
    "memory": "8Gi",
    "cpu": "2",
    "disk": "10Gi",
    "gpu_count": 1,
    "gpu_type": "nvidia.com/gpu",
    "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}],
    "force": False,
    "seeds": 3,
    "model": "models:/cellpipe@champion",
    "explain": 0,
    "adverse": False,
    "with_version": False,
    "log_days": 0,
    "every": "month",
}
_NEEDED = dict.fromkeys(["data", "label", "scores"], Parameter.empty)
_OWN_DEFAULTS: dict[str, dict[str, Any]] = {
    "compare": {"out": Parameter.empty},
    "monitor": {"out": Parameter.empty, "time_column": "time"},
    "doctor": {"data": ""},
}


def kind(name: str) -> type:
    return type(_DEFAULTS.get(name, ""))


def of(pipeline: str) -> dict[str, Parameter]:
    """As a function would have them: those without a default come first."""
    if pipeline not in DESCRIPTIONS:
        raise CellpipeError(
            f"There is no pipeline {pipeline!r}. Choose from {listing(DESCRIPTIONS)}."
        )
    defaults = _DEFAULTS | _NEEDED | _OWN_DEFAULTS.get(pipeline, {})
    names = sorted(DESCRIPTIONS[pipeline], key=lambda n: defaults.get(n) is not Parameter.empty)
    return {
        name: Parameter(
            name, Parameter.POSITIONAL_ONLY, default=defaults.get(name, ""), annotation=kind(name)
        )
        for name in names
    }
