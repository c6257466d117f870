"""What a run was asked to do, and which part of that each step depends on."""

import hashlib

from pydantic import BaseModel
from pydantic_core import to_json

from cellpipe import storage, views
from cellpipe.data.table import Role
from cellpipe.errors import CellpipeError
from cellpipe.genome import Genome
from cellpipe.models.catalog import MODELS
from cellpipe.settings import Settings
from cellpipe_components import locations

# The settings that each step is the first to read. Any that are not named count from the start.
_FIRST_READ = {
    "ingest": [],
    "profile": ["profile", "engine"],
    "encode": [],
    "screen": ["screen", "seed", "device"],
    "dna": ["dna", "effort", "embedding_size", "backend"],
    "genome": ["genome"],
    "retrain": ["retrain", "model"],
    "export": [],
    "evaluate": [],
}
_NOT_IN_THE_MODEL = {"name", "gate", "spark", "checkpoint_seconds", "preset"}
STEPS = list(_FIRST_READ)
PREPARING = STEPS[: STEPS.index("dna")]
"""The steps whose results serve any model."""


class Reuse(BaseModel):
    """What retraining takes from the champion in place of a search."""

    genome: Genome
    categorical: list[str]
    identity: list[str]
    """The columns that recognise a row."""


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
        if not MODELS[settings.model].network:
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
        skipped = ["screen"] if self.reuse else []
        if self.reuse or self.settings.model != "cell":
            skipped += ["dna", "genome"]
        return [step for step in STEPS if step not in skipped]

    @property
    def recipe(self) -> str:
        """Equal for two requests with the same data and settings."""
        return digest([self.fingerprint, self.settings.model_dump(exclude=_NOT_IN_THE_MODEL)])

    def key(self, step: str) -> str:
        """Equal for two requests that give this step the same inputs."""
        later = [name for other in STEPS[STEPS.index(step) + 1 :] for name in _FIRST_READ[other]]
        read = self.settings.model_dump(exclude=_NOT_IN_THE_MODEL.union(later))
        return digest([self.data, self.fingerprint, read, self.reuse])


def digest(value: object) -> str:
    return hashlib.sha256(to_json(value)).hexdigest()
