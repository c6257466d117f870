"""The last step: judge a run's version against the champion, and promote it if it may be."""

import textwrap
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.evaluation.gate import Check, Verdict
from cellpipe.preparation.splitting.sides import SplitPlan, Splitter
from cellpipe.preparation.table import Table
from cellpipe.records import run_folder
from cellpipe.related.definitions import Relations
from cellpipe.settings import Settings
from cellpipe_components.promotion import recording, trial
from cellpipe_components.registry import models, promotion, tracking
from cellpipe_components.registry.locks import locked
from cellpipe_components.steps import reporting
from cellpipe_components.steps.ingesting import raw_table
from cellpipe_components.steps.preparation import with_aggregates
from cellpipe_components.work import Work

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

_MOST_JUDGEMENTS = 10


class Evidence(NamedTuple):
    """What a challenger is judged on."""

    settings: Settings
    table: Table
    with_aggregates: Callable[[Relations], Table]
    """The same with a champion's too, as far as its related tables are given."""
    splitter: Splitter
    merit: list[Check]
    """The checks that need no champion."""


Publish = Callable[[dict[str, Any]], AbstractContextManager[object]]
"""It is given what verdict.json holds, which comes true in its block."""


class _Overtaken(Exception):
    """The registry has changed since the challenger was judged."""


def gate(work: Work, number: str, tracking_uri: str = "") -> str:
    """Returns the outcome."""
    with tracking.connected(tracking_uri):
        client, run_id = tracking.client(), recording.current(work)
        challenger = models.numbered(work.settings.name, number)
        outcome, verdict = conclude(challenger, partial(_evidence, work), partial(_publish, work))
        refusals = verdict.refusals if verdict else 0
        if stored := run_folder.read_verdict(work.out):
            if not verdict:  # The report has just been published without that of the first time.
                page = reporting.page(work, stored)
                storage.write(f"{work.out}/{run_folder.REPORT}", page.encode())
            for name in (run_folder.VERDICT, run_folder.REPORT):
                client.log_text(run_id, storage.read(f"{work.out}/{name}").decode(), name)
        # Last, so that a run which was cut short is not taken for one that has seen this data.
        searched = {} if work.request.reuse else {models.SEARCHED: "true"}
        models.tag(challenger, searched | {models.RECIPE: work.request.recipe})
        record(run_id, challenger, outcome, refusals)
        most = work.settings.gate.max_refusals
        is_stuck = most is not None and refusals > most
        client.set_terminated(run_id, "FAILED" if is_stuck else "FINISHED")
    if is_stuck:
        raise CellpipeError(
            f"{outcome}\ngate.max_refusals is {most}, so the run fails. Read "
            f"{work.out}/{run_folder.REPORT}."
        )
    return outcome


def _evidence(work: Work) -> Evidence:
    splitter = work.result("profile", "split", SplitPlan).splitter
    merit = work.result("evaluate", "merit", list[Check])
    return Evidence(work.settings, raw_table(work), partial(with_aggregates, work), splitter, merit)


def _publish(work: Work, content: dict[str, Any]) -> AbstractContextManager[None]:
    return run_folder.adding_verdict(work.out, content, reporting.page(work, content))


def record(run_id: str, challenger: "ModelVersion", outcome: str, refusals: int) -> None:
    client = tracking.client()
    client.set_tag(run_id, "cellpipe.outcome", outcome[:4000])
    client.set_tag(run_id, "mlflow.note.content", as_markdown(outcome[:4000]))
    client.set_tag(run_id, "cellpipe.refusals", refusals)
    if result := models.refreshed(challenger).tags.get(models.VERDICT):
        client.set_tag(run_id, models.VERDICT, result)


def as_markdown(outcome: str) -> str:
    """Indented, it is a code block, where no column's name can be taken for markup."""
    return textwrap.indent(textwrap.fill(outcome, 96, break_on_hyphens=False), "    ")


def conclude(
    challenger: "ModelVersion", evidence: Callable[[], Evidence], publish: Publish
) -> tuple[str, Verdict | None]:
    """(the outcome, the verdict if one was needed). A new champion means a new judgement."""
    for _ in range(_MOST_JUDGEMENTS):
        challenger = models.refreshed(challenger)
        champion = models.aliased(challenger.name, models.CHAMPION)
        if outcome := _settled(challenger, champion):
            return outcome, None
        verdict = _judge(given := evidence(), challenger, champion)
        with suppress(_Overtaken):
            return _enact(verdict, challenger, given.settings, publish), verdict
    raise CellpipeError(
        f"The champion changed {_MOST_JUDGEMENTS} times while version {challenger.version} was "
        "being judged. Run this again."
    )


def _settled(challenger: "ModelVersion", champion: "ModelVersion | None") -> str:
    """Why there is nothing to judge, or ""."""
    number = models.number(challenger)
    if models.number(champion) == number:
        return f"Version {number} is already the champion."
    if models.ROLLED_BACK in challenger.tags:
        return f"Version {number} was rolled back, so only --force promotes it again."
    return ""


def _enact(
    verdict: Verdict, challenger: "ModelVersion", settings: Settings, publish: Publish
) -> str:
    """Returns the outcome. The verdict's files appear only once the registry agrees with them."""
    is_automatic = settings.gate.promote == "auto"
    outcome = verdict.outcome(is_automatic)
    content = {"passed": verdict.passed, "outcome": outcome, **asdict(verdict)}
    with publish(content), locked(challenger.name):
        champion = models.aliased(challenger.name, models.CHAMPION)
        is_another = models.number(champion) != verdict.champion
        if is_another or _settled(models.refreshed(challenger), champion):
            raise _Overtaken
        result = models.PASSED if verdict.passed else models.REFUSED
        tags = {models.REASON: verdict.reason[:4000], models.VERDICT: result}
        # In this order, a break cannot leave an earlier pass beside the new champion's number.
        models.tag(challenger, tags | {models.AGAINST: verdict.champion})
        description = as_markdown(outcome[:4000])
        tracking.client().update_model_version(challenger.name, challenger.version, description)
        if verdict.passed and is_automatic:
            promotion.crown(challenger, champion)
    return outcome


def _judge(given: Evidence, challenger: "ModelVersion", champion: "ModelVersion | None") -> Verdict:
    """A model that cannot be loaded or compared fails a check, and not the run."""
    verdict = Verdict(models.number(challenger), models.number(champion), name=challenger.name)
    check = "serves"
    try:
        new = models.load(challenger)
        verdict.checks.append(trial.serves(new, given.table))
        verdict.checks += given.merit
        if champion:
            check = "comparable"
            old = models.load(champion)
            table = given.with_aggregates(old.predictor.inputs.relations)
            trial.compare(verdict, new, old, table, given.splitter, given.settings)
    except CellpipeError as error:
        verdict.checks.append(Check(check, False, str(error).rstrip(".")))
    if not verdict.passed:
        verdict.refusals = 1 + models.refusals(challenger, verdict.champion)
    return verdict
