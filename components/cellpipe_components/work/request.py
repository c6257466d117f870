"""What a run was asked to do, and which part of that each step depends on."""

from typing import Any

from pydantic import BaseModel

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.fields import views
from cellpipe.preparation.table import Role
from cellpipe.settings import Settings
from cellpipe.storage import digest
from cellpipe.versions import Format
from cellpipe_components.work import locations, order
from cellpipe_components.work.reuse import Reuse


def _network_by_its_own_name(request: dict[str, Any]) -> dict[str, Any]:
    """In format 1, "cell" is the network alone, and a run that is under way stays that."""
    if request["settings"]["model"] == "cell":
        request["settings"]["model"] = "cell-network"
    return request


def _without_the_scan(request: dict[str, Any]) -> dict[str, Any]:
    """Format 2 has neither the rescue nor the scan, and a run that is under way goes on without."""
    request["settings"]["profile"]["rescue"] = False
    request["settings"]["scan"] = {"enabled": False}
    return request


def _without_derived_fields(request: dict[str, Any]) -> dict[str, Any]:
    """Format 3 derives none, and a run that is under way goes on without."""
    request["settings"]["derive"] = False
    return request


FORMAT = Format("requests", (_network_by_its_own_name, _without_the_scan, _without_derived_fields))
# So that the network's work folders from then keep their keys, and the blend does not take them.
_KEYED_AS = {"cell-network": "cell", "cell": "cell-blend"}
_ONLY_REPORTED = {"stability", "q_value", "left_stand_ins", "right_stand_ins"}
_NOT_REUSED: dict[str, Any] = {
    "named": True,
    "notations": True,
    "transforms": True,
    "genome": {"interactions": {"__all__": _ONLY_REPORTED}},
}
_NOT_IN_THE_MODEL = {"name", "gate", "spark", "processes", "checkpoint_seconds", "preset"}


class Request(BaseModel):
    data: dict[Role, str]
    fingerprint: str
    out: str
    settings: Settings
    reuse: Reuse | None = None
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
        return Request(
            data=uris,
            fingerprint=digest(
                {role: locations.fingerprint(uri, settings) for role, uri in uris.items()}
            ),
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
        unread = {name for other in order.STEPS for name in other.reads}
        unread -= {name for earlier in order.up_to(step) for name in earlier.reads}
        read = self.settings.model_dump(exclude=_NOT_IN_THE_MODEL | unread)
        if "model" in read:
            read["model"] = _KEYED_AS.get(read["model"], read["model"])
        # What is switched off adds nothing, which keeps the keys of work folders from before it.
        for name in ("monotone", "weight", "base_rate", "columns", "derive"):
            if not read[name]:
                del read[name]
        if not self.settings.scan.enabled:
            read.pop("scan", None)
        if not self.settings.profile.rescue:
            read.get("profile", {}).pop("rescue", None)
        # A first revision adds nothing, which keeps the keys of work folders that have none.
        revised = [(one.name, one.revision) for one in order.up_to(step) if one.revision > 1]
        reuse = self.reuse and self.reuse.model_dump(exclude=_NOT_REUSED)
        return digest([self.data, self.fingerprint, read, reuse, *revised])
