"""The registered model. MLflow stores this file beside model.onnx, and runs it on loading.

It runs on a copy of the modules that it imports, so the library is free to change.
"""

import sys
import warnings
from typing import Any

import pandas as pd
from mlflow import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel
from mlflow.types.schema import Schema


class CellpipeModel(PythonModel):
    def load_context(self, context: Any) -> None:
        # Not above: MLflow also runs this file while it logs the model, before there is a copy.
        from cellpipe_serving.coverage import Coverage
        from cellpipe_serving.predictor import REFER, Predictor
        from cellpipe_serving.referral import Referral

        self.predictor = Predictor(context.artifacts["model.onnx"])
        self.coverage = Coverage(self.predictor)
        self.mark, self.referral = REFER, Referral(self.predictor)
        _read_csv_as_text(self.predictor.columns)

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        predictor = self.predictor
        scores = predictor.run(feed := predictor.feed(predictor.of_frame(model_input)))
        for warning in self.coverage.of_cells(self.coverage.seen(feed)):
            warnings.warn(warning, stacklevel=2)
        return pd.DataFrame(
            predictor.objective.columns(scores) | {self.mark: self.referral.marks(feed)}
        )


def _read_csv_as_text(columns: list[str]) -> None:
    """Let `mlflow models serve` take CSV for the model that has these columns.

    Its reader fails on a signature of `AnyType`, and MLflow offers no other way to replace it. A
    typed signature would refuse integers for a double, and with none the key 007 is read as 7.
    """
    server: Any = sys.modules.get("mlflow.pyfunc.scoring_server")
    if not (mlflows_reader := getattr(server, "parse_csv_input", None)):
        return

    def read(csv_input: Any, schema: Schema | None = None) -> pd.DataFrame:
        if schema is None or schema.input_names() != columns:
            return mlflows_reader(csv_input, schema)
        try:
            return pd.read_csv(csv_input, dtype=str, keep_default_na=False)
        except ValueError as error:
            raise MlflowException.invalid_parameter_value(f"The body is not CSV: {error}") from None

    server.parse_csv_input = read


set_model(CellpipeModel())
