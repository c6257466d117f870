"""Moving the alias `champion`: by the gate's verdict, by hand, and back."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe_components import registry, runs, tracking
from cellpipe_components.publishing import VERDICT_FILE
from cellpipe_components.registry import AGAINST, CHAMPION, PASSED, PREVIOUS, REASON, VERDICT
from cellpipe_components.trial import Verdict, judge
from cellpipe_components.work import Work

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion


def gate(work: Work, number: str, tracking_uri: str = "") -> str:
    """The last step: judge this run's version, and promote it if it may be. Returns the outcome."""
    name, is_automatic = work.settings.name, work.settings.gate.promote == "auto"
    with tracking.connected(tracking_uri):
        challenger = registry.client().get_model_version(name, number)
        champion = registry.aliased(name, CHAMPION)
        if registry.number(champion) == number:
            outcome = f"Version {number} is already the champion."
        elif registry.ROLLED_BACK in challenger.tags:
            outcome = f"Version {number} was rolled back, so only --force promotes it again."
        else:
            verdict = judge(work, challenger, champion)
            outcome = verdict.outcome(is_automatic)
            _keep(work, verdict, outcome)
            tags = {AGAINST: verdict.champion, REASON: verdict.reason[:4000]}
            registry.tag(
                challenger, tags | {VERDICT: PASSED if verdict.passed else registry.REFUSED}
            )
            if verdict.passed and is_automatic:
                _crown(challenger, champion)
        _report(work)
        # Last, so that a run which was cut short is not taken for one that has seen this data.
        searched = {} if work.request.reuse else {registry.SEARCHED: "true"}
        registry.tag(challenger, searched | {registry.RECIPE: work.request.recipe})
        registry.client().set_tag(runs.current(work), "cellpipe.outcome", outcome[:4000])
        registry.client().set_terminated(runs.current(work))
    return outcome


def promote(name: str, number: int | None, force: bool, tracking_uri: str = "") -> str:
    with tracking.connected(tracking_uri):
        if number is None:
            version = registry.required(name, registry.CHALLENGER)
        else:
            version = registry.client().get_model_version(name, str(number))
        champion = registry.aliased(name, CHAMPION)
        if registry.number(version) == registry.number(champion):
            return f"Version {version.version} is already the champion."
        if not force and (objection := _objection(version, champion)):
            raise CellpipeError(f"Version {version.version} {objection} --force overrules that.")
        registry.load(version)
        _crown(version, champion)
    return f"Version {version.version} is now the champion of {name}."


def rollback(name: str, tracking_uri: str = "") -> str:
    with tracking.connected(tracking_uri):
        champion = registry.required(name, CHAMPION)
        if PREVIOUS not in champion.tags:
            raise CellpipeError(
                f"No earlier champion is recorded for version {champion.version}. Name the one "
                "you want with: cellpipe promote NAME --version N --force"
            )
        earlier = registry.client().get_model_version(name, champion.tags[PREVIOUS])
        registry.load(earlier)
        registry.tag(champion, {registry.ROLLED_BACK: "true"})
        _move(earlier, champion)
    return f"Version {earlier.version} is the champion of {name} again."


def _keep(work: Work, verdict: Verdict, outcome: str) -> None:
    uri = f"{work.out}/{VERDICT_FILE}"
    storage.write_json(uri, {"passed": verdict.passed, "outcome": outcome, **asdict(verdict)})
    registry.client().log_text(runs.current(work), storage.read(uri).decode(), VERDICT_FILE)


def _report(work: Work) -> None:
    """Put the verdict in the report. A repeated run finds the one from the first time."""
    from cellpipe_components import reporting  # promote and rollback need no torch.

    if storage.info(uri := f"{work.out}/{VERDICT_FILE}").is_file:
        page = reporting.page(work, storage.read_json(uri))
        storage.write(f"{work.out}/report.html", page.encode())
        registry.client().log_text(runs.current(work), page, "report.html")


def _objection(version: "ModelVersion", champion: "ModelVersion | None") -> str:
    if registry.ROLLED_BACK in version.tags:
        return "was rolled back."
    if VERDICT not in version.tags:
        return "has not been through the gate."
    if version.tags[VERDICT] != PASSED:
        return f"was refused: {version.tags[REASON]}."
    if version.tags[AGAINST] != registry.number(champion):
        return f"passed the gate, but not against today's champion ({registry.number(champion)})."
    return ""


def _crown(version: "ModelVersion", champion: "ModelVersion | None") -> None:
    if champion:
        registry.tag(version, {PREVIOUS: registry.number(champion)})
    _move(version, champion)


def _move(version: "ModelVersion", expected: "ModelVersion | None") -> None:
    # MLflow has no compare-and-set; a last look is the nearest thing.
    if registry.number(registry.aliased(version.name, CHAMPION)) != registry.number(expected):
        raise CellpipeError("Someone else has just moved the champion, so it is left. Try again.")
    registry.client().set_registered_model_alias(version.name, CHAMPION, version.version)
