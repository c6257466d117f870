"""A new version from an edited scorecard.csv. It is a retraining that fits nothing."""

from collections.abc import Mapping
from typing import Any

from cellpipe import settings, storage
from cellpipe.errors import CellpipeError
from cellpipe.records.baseline import Baseline
from cellpipe.records.genome import Genome
from cellpipe.scorecard import edits, revision
from cellpipe.settings import Settings
from cellpipe_components.promotion import retraining
from cellpipe_components.registry.models import RegisteredModel
from cellpipe_components.work.reuse import Reuse
from cellpipe_serving.predictor import Predictor


def planned(
    folder: str, content: bytes, source: str, given: Mapping[str, Any]
) -> tuple[Settings, Reuse, list[str]]:
    """(the settings, the edited card with what else to reuse, notes) for the model in `folder`."""
    predictor = Predictor(f"{folder}/model.onnx")
    if not (earlier := predictor.scorecard):
        raise CellpipeError("Only a scorecard can be revised. Train with --model scorecard.")
    stored = settings.given(storage.read(f"{folder}/settings.yaml").decode())
    before, card = settings.validate(stored), edits.read(earlier, content, source)
    own = settings.validate(given, stored)
    for name in ("model", "objective", "points", "adverse"):
        if getattr(own, name) != getattr(before, name):
            raise CellpipeError(f"The card's points rest on the setting {name}. Leave it as it is.")
    notes = revision.keep_unseen_worst(card, earlier, own.adverse_sign)
    revision.check_monotone(card, own.signs)
    cuts = {name: {"edges": edges} for name, edges in revision.edges(card).items()}
    own = settings.validate({"columns": cuts}, own.model_dump())
    genome = Genome.read(f"{folder}/genome.json")
    model = RegisteredModel(predictor, Baseline.read(folder), genome, stored, predictor)
    reuse = retraining.reuse_of(model)
    return own, reuse.model_copy(update={"card": card, "named": [*reuse.named, *cuts]}), notes
