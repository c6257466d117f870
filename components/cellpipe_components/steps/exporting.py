"""The step from a trained model to model.onnx."""

from collections.abc import Mapping

import numpy as np

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.labels.objective import Objective
from cellpipe.models import usual_values
from cellpipe.models.blend import Blend
from cellpipe.models.export import Trained, to_onnx
from cellpipe.models.interface import Model
from cellpipe.preparation.survey import for_scoring
from cellpipe.preparation.table import Table
from cellpipe.records import reference, run_folder
from cellpipe.settings import Settings
from cellpipe_components.steps import fitted, referencing
from cellpipe_components.steps.ingesting import raw_table, related
from cellpipe_components.work.folder import Work, step
from cellpipe_serving.predictor import Predictor

TOLERANCE = 1e-5
CHECKED_ROWS = 2000


@step
def export(work: Work, folder: str) -> Mapping[str, object]:
    """The ONNX file is accepted only if it agrees with the model on raw rows from both ends."""
    model, encoded, coarse, _ = trained = fitted.load(work)
    objective = encoded.objective
    table = raw_table(work)
    tried = round(usual_values.ROWS * min(work.settings.effort, 1) ** 0.5)
    held_out, *_ = encoded.side("valid", model.fields).first(tried)
    # A scorecard's reasons come from its tables, and a few values stand for one margin alone.
    usual = (
        []
        if trained.card or objective.width > 1
        else usual_values.of_fields(model, coarse, held_out)
    )
    notations = for_scoring(table, model.fields, work.settings)
    known = Trained(notations, table.columns, table.headerless, related(work).relations)
    typical = referencing.measured(work, trained).model_dump_json()
    files = {run_folder.MODEL: model.shipped if isinstance(model, Blend) else model}
    if "test" in trained.refitted_on:
        files[run_folder.MEASURED] = model
    differences = []
    for name, one in files.items():
        proto = to_onnx(one, objective, work.settings, usual, known)
        proto.metadata_props.add(key=reference.METADATA_KEY, value=typical)
        storage.write(f"{folder}/{name}", proto.SerializeToString())
        differences.append(_difference(f"{folder}/{name}", one, table, objective, work.settings))
    difference = float(np.max(differences))
    if not difference <= TOLERANCE:
        raise CellpipeError(
            f"The ONNX model is refused: it is {difference:.1e} off the trained model."
        )
    return {"difference": difference, "files": list(files)}


def _difference(
    uri: str, model: Model, table: Table, objective: Objective, settings: Settings
) -> float:
    predictor, differences = Predictor(uri), []
    for chunk in table.chunks[:1] + table.chunks[1:][-1:]:
        raw = predictor.read(
            {name: cells[:CHECKED_ROWS] for name, cells in chunk.read(predictor.columns)}
        )
        codes = np.column_stack([f.hidden.codes_in(raw, settings.input) for f in model.fields])
        margins = model.margins(codes)
        # A margin moves four times as far as its probability, and a large one rounds coarsely.
        unit = 1 if objective.has_classes else 4 * objective.scale * np.maximum(np.abs(margins), 1)
        differences.append(
            (np.abs(predictor.predict(raw) - objective.scores(margins)) / unit).max()
        )
    return float(np.max(differences))
