"""What a run was asked to do, and which part of that each step depends on."""

from operator import attrgetter

from pydantic import BaseModel

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.fields import views
from cellpipe.preparation.table import Role
from cellpipe.settings import Settings
from cellpipe.storage import digest
from cellpipe_components.work import locations, order
from cellpipe_components.work.reuse import Reuse

_NOT_IN_THE_MODEL = {"name", "gate", "spark", "processes", "checkpoint_seconds", "preset"}
_NOT_IN_THE_MODEL |= {"keep_work"}


class Request(BaseModel):
    data: dict[Role, str]
    fingerprint: str
    out: str
    settings: Settings
    reuse: Reuse | None = None
    related: dict[str, str] = {}
    """Where each related table is. Like DATA, that is no part of the stored settings."""
    prepared: str = ""
    """In a comparison, the work folder that has the preparing steps' results."""

    @staticmethod
    def of(
        settings: Settings,
        data: str,
        valid: str = "",
        test: str = "",
        out: str = "",
        reuse: Reuse | None = None,
    ) -> "Request":
        if not data:
            raise CellpipeError("No data was given.")
        if not settings.spec.ships:
            raise CellpipeError(
                f"{settings.model} is for comparison only, and cannot be exported. "
                f"Use cellpipe compare --models {settings.model}."
            )
        views.check_needs(settings)
        given: dict[Role, str] = {"data": data, "valid": valid, "test": test}
        uris = {role: locations.absolute(uri) for role, uri in given.items() if uri}
        settings, related = _apart(settings, reuse)
        every = [*uris.items(), *((f"related {name}", uri) for name, uri in related.items())]
        return Request(
            data=uris,
            related=related,
            fingerprint=digest({role: locations.fingerprint(uri, settings) for role, uri in every}),
            out=out and storage.absolute(out),
            settings=settings,
            reuse=reuse,
        )

    @property
    def steps(self) -> list[str]:
        return [
            step.name
            for step in order.STEPS
            if step.serves(self.settings.spec) and not (self.reuse and step.is_search)
        ]

    @property
    def recipe(self) -> str:
        """Equal for two requests with the same data and settings."""
        return digest([self.fingerprint, self.settings.model_dump(exclude=_NOT_IN_THE_MODEL)])

    def key(self, step: str) -> str:
        """Equal for two requests that give this step the same inputs and the same code."""
        named = {name for one in order.STEPS for name in one.reads}
        general = self.settings.model_dump(exclude=_NOT_IN_THE_MODEL | named)
        steps = [
            (one.name, one.revision, [attrgetter(name)(self.settings) for name in one.reads])
            for one in order.up_to(step)
        ]
        return digest([self.data, self.related, self.fingerprint, general, steps, self.reuse])


def _apart(settings: Settings, reuse: Reuse | None) -> tuple[Settings, dict[str, str]]:
    """(the settings without the related tables' places, those). Retraining needs the champion's."""
    needed = reuse.relations.links if reuse else settings.related
    places = {
        name: locations.absolute(one.data) for name, one in settings.related.items() if one.data
    }
    if absent := [name for name in needed if name not in places]:
        raise CellpipeError(
            f"The related table {absent[0]} is needed. Give --related {absent[0]}=DATA."
        )
    tables = {name: one.model_copy(update={"data": None}) for name, one in settings.related.items()}
    return settings.model_copy(update={"related": tables}), {name: places[name] for name in needed}
