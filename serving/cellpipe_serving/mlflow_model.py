"""The registered model. MLflow stores this file beside model.onnx, and runs it on loading."""

from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

from cellpipe_serving.predictor import Predictor


class CellpipeModel(PythonModel):
    def load_context(self, context: Any) -> None:
        self.predictor = Predictor(context.artifacts["model.onnx"])

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        scores = self.predictor.predict(self.predictor.of_frame(model_input))
        return pd.DataFrame({self.predictor.inputs.output: scores})


set_model(CellpipeModel())
