"""Moving the alias `champion`: for the gate, by hand, and back."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from cellpipe.errors import CellpipeError
from cellpipe_components.registry import models, tracking
from cellpipe_components.registry.locks import locked
from cellpipe_components.registry.models import AGAINST, CHAMPION, CROWNED, PREVIOUS, VERDICT

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

_CROWNINGS_KEPT = 100


def promote(name: str, number: int | None, force: bool, tracking_uri: str = "") -> str:
    with tracking.connected(tracking_uri):
        if number is None:
            version = models.required(name, models.CHALLENGER)
        else:
            version = models.numbered(name, number)
        models.load(version)
        with locked(name):
            version, champion = models.refreshed(version), models.aliased(name, CHAMPION)
            if models.number(version) == models.number(champion):
                return f"Version {version.version} is already the champion."
            if not force and (objection := _objection(version, champion)):
                raise CellpipeError(
                    f"Version {version.version} {objection} --force overrules that."
                )
            crown(version, champion)
    return f"Version {version.version} is now the champion of {name}."


def rollback(name: str, tracking_uri: str = "") -> str:
    with tracking.connected(tracking_uri):
        champion = models.required(name, CHAMPION)
        if PREVIOUS not in champion.tags:
            raise CellpipeError(
                f"No earlier champion is recorded for version {champion.version}. Name the one "
                "you want with: cellpipe promote NAME --version N --force"
            )
        earlier = models.numbered(name, champion.tags[PREVIOUS])
        models.load(earlier)
        with locked(name):
            if (now := models.number(models.aliased(name, CHAMPION))) != models.number(champion):
                raise CellpipeError(
                    f"Version {now} has just replaced version {champion.version} as the champion, "
                    "so nothing was rolled back. Try again if that one should go."
                )
            models.tag(champion, {models.ROLLED_BACK: "true"})
            _move(earlier, champion)
    return f"Version {earlier.version} is the champion of {name} again."


def _objection(version: "ModelVersion", champion: "ModelVersion | None") -> str:
    if models.ROLLED_BACK in version.tags:
        return "was rolled back."
    if not {VERDICT, AGAINST} <= version.tags.keys():
        return "has not been through the gate."
    if version.tags[VERDICT] != models.PASSED:
        return f"was refused: {version.tags[models.REASON]}."
    if version.tags[AGAINST] != models.number(champion):
        return f"passed the gate, but not against today's champion ({models.number(champion)})."
    return ""


def crown(version: "ModelVersion", champion: "ModelVersion | None") -> None:
    """Call while `locked`, with the champion as it was read under that lock."""
    if champion:
        models.tag(version, {PREVIOUS: models.number(champion)})
    _move(version, champion)


def _move(version: "ModelVersion", champion: "ModelVersion | None") -> None:
    # A process that was suspended has lost the lock, and MLflow's UI takes none.
    if (now := models.number(models.aliased(version.name, CHAMPION))) != models.number(champion):
        raise CellpipeError(
            f"Version {now} has just become the champion, so version {version.version} did not. "
            "Try again."
        )
    tracking.client().set_registered_model_alias(version.name, CHAMPION, version.version)
    earlier = models.refreshed(version).tags.get(CROWNED, "").split()[-_CROWNINGS_KEPT:]
    moment = datetime.now(UTC).isoformat(timespec="milliseconds")
    models.tag(version, {CROWNED: " ".join([*earlier, moment])})
