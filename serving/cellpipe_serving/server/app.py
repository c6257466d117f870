"""The HTTP routes."""

import os
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Annotated, Any

import pyarrow as pa
from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel, FailFast, Field, InstanceOf, StrictBool, StrictInt
from pydantic.json_schema import models_json_schema
from pydantic_core import to_json
from starlette.exceptions import HTTPException as Refusal

from cellpipe import versions
from cellpipe.settings import Settings
from cellpipe_serving import reasons
from cellpipe_serving.predictor import REFER
from cellpipe_serving.reasons import Wording
from cellpipe_serving.server import bodies, open_inference
from cellpipe_serving.server.admission import Admission, Limits, refused
from cellpipe_serving.server.lookups import Lookups
from cellpipe_serving.server.open_inference import HEADER_LENGTH, InferenceRequest
from cellpipe_serving.server.prometheus import Exposition
from cellpipe_serving.server.recorder import Recorder
from cellpipe_serving.server.served import Served, Version
from cellpipe_serving.server.values import ABSENT

StartRecorder = Callable[[], Recorder]
_SCHEMA = "#/components/schemas/{model}"


class Rows(BaseModel):
    """Each row has every field that the model needs, with null for a missing value."""

    rows: Annotated[list[InstanceOf[dict[str, Any]]], FailFast()]
    explain: Annotated[StrictInt, Field(ge=0, description="Reasons for each score.")] = 0
    adverse: Annotated[StrictBool, Field(description="Only those against the client.")] = False


class Reason(BaseModel):
    field: str
    effect: float
    value: str
    points: float | None = None
    code: str | None = None
    text: str | None = None


class Scores(BaseModel):
    """A regression gives `prediction` in place of `probability`.

    With many `classes`, a row has a probability for each, and the likeliest as its `prediction`.
    `refer` names a row's fields whose value is of a kind that training never saw.
    """

    probability: list[float] | list[list[float]] | None = None
    prediction: list[float] | list[str] | None = None
    classes: list[str] | None = None
    points: list[float] | None = None
    refer: list[str]
    reasons: list[list[Reason]] | None = None
    reason_base: float | None = None
    model: str
    version: str
    warning: str | None = None


def build(
    limits: Limits,
    token: str,
    wording: Wording,
    start_recorder: StartRecorder,
    settings: Settings,
    served: Served,
) -> FastAPI:
    """The `settings` give the related tables."""
    recorder, lookups = start_recorder(), Lookups(settings)
    if shadow := recorder.shadow:
        shadow.completed = lookups.completed
    lookups.follow(lambda: [*served.versions], lambda: shadow and shadow.model)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        if not recorder.close():
            os._exit(0)  # A normal exit would wait for Arrow's request to S3, or for the shadow.

    app = FastAPI(title="cellpipe", version=versions.version(), redoc_url=None, lifespan=lifespan)
    admission = Admission(token, limits)

    @app.post("/predict", response_model=Scores, openapi_extra=_takes(Rows))
    async def predict(request: Request) -> Response:
        answer = partial(_predict, served, limits, wording, recorder, lookups)
        return await admission.admit("predict", request, answer)

    @app.get("/metrics", response_class=Response)
    async def metrics(request: Request) -> Response:
        admission.check_token(request)
        return Response(Exposition().text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.exception_handler(Refusal)
    async def refuse(_: Request, refusal: Refusal) -> Response:
        return refused(refusal)

    app.include_router(_open_inference(served, limits, admission, recorder))
    models = [(model, "validation") for model in (Rows, InferenceRequest)]
    schemas = models_json_schema(models, ref_template=_SCHEMA)[1]["$defs"]  # type: ignore[arg-type]
    app.openapi()["components"]["schemas"].update(schemas)
    return app


def _predict(
    served: Served,
    limits: Limits,
    wording: Wording,
    recorder: Recorder,
    lookups: Lookups,
    body: bytes,
) -> Response:
    content = bodies.parsed(body, limits)
    if isinstance(content.get("rows"), list):
        limits.check_rows(len(content["rows"]))
    request = Rows.model_validate(content)
    rows: Sequence[dict[str, Any]] = request.rows
    known = lookups.computable(served.versions, rows)
    version, warning = served.choose(lambda names: all(names - known <= row.keys() for row in rows))
    if version.relations.aggregates:
        rows = lookups.completed(version, rows)
    if request.explain and not version.predictor.scorecard:
        limits.check_explained(len(rows))
    read = version.columns.union(recorder.columns)
    feed = version.feed(columns := {name: [row.get(name, ABSENT) for row in rows] for name in read})
    scores = {version.output: version.score(feed)} | version.predictor.points(feed)
    answer: dict[str, Any] = {name: column.tolist() for name, column in scores.items()}
    answer[REFER] = version.referral.marks(feed).tolist()
    if classes := (objective := version.predictor.objective).names:
        likeliest = objective.columns(scores[version.output])["prediction"]
        answer |= {"classes": classes, "prediction": likeliest.tolist()}
    if request.explain:
        asked = reasons.Asked(request.explain, request.adverse, wording)
        answer |= _explained(
            reasons.strongest(version.predictor, feed, asked, scores[version.output])
        )
        warning = f"{warning} {reasons.unworded(version.predictor, wording)}".strip()
    recorder.add(version, columns, feed, scores[version.output], len(body))
    answer |= {"model": served.name, "version": version.number}
    warning = f"{warning} {bodies.unknown_keys([(content, Rows)])}".strip()
    extra = {"warning": warning} if warning else {}
    return Response(to_json(answer | extra), media_type="application/json")


def _explained(columns: dict[str, pa.Array]) -> dict[str, Any]:
    """The columns reason_1, reason_1_effect and so on, as a list of reasons for each row."""
    base = columns.pop(reasons.BASE, pa.array([])).to_pylist()[:1]
    by_place = defaultdict[str, dict[str, pa.Array]](dict)
    for name, column in columns.items():
        _, place, *part = name.split("_")
        by_place[place][part[0] if part else "field"] = column
    places = (pa.table(parts).to_pylist() for parts in by_place.values())
    rows = [[one for one in row if one["field"]] for row in zip(*places, strict=True)]
    return {"reasons": rows} | dict(zip([reasons.BASE], base, strict=False))


def _open_inference(
    served: Served, limits: Limits, admission: Admission, recorder: Recorder
) -> APIRouter:
    router = APIRouter(prefix="/v2", tags=["Open Inference"])

    def pinned(request: Request, name: str) -> Version | None:
        if name != served.name:
            raise HTTPException(404, f"The model here is named {served.name!r}.")
        number, loaded = request.path_params.get("version"), {v.number: v for v in served.versions}
        if number is not None and number not in loaded:
            raise HTTPException(404, f"The version being served is {served.current.number}.")
        return loaded.get(number or "")

    @router.get("/health/live")
    @router.get("/health/ready")
    async def health() -> dict[str, bool]:
        """The port opens only once a model has been loaded and has scored."""
        return {"live": True, "ready": True}

    @router.get("")
    @router.get("/", include_in_schema=False)
    async def server() -> dict[str, Any]:
        extensions = ["binary_tensor_data"]
        return {"name": "cellpipe", "version": versions.version(), "extensions": extensions}

    async def ready(request: Request, name: str) -> dict[str, Any]:
        pinned(request, name)
        return {"name": name, "ready": True}

    async def metadata(request: Request, name: str) -> dict[str, Any]:
        admission.check_token(request)
        return open_inference.metadata(name, pinned(request, name) or served.current)

    async def infer(request: Request, name: str) -> Response:
        def answer(body: bytes) -> Response:
            version, length = pinned(request, name), request.headers.get(HEADER_LENGTH)
            return open_inference.infer(served, version, limits, recorder, length, body)

        return await admission.admit("infer", request, answer)

    number = {"name": "version", "in": "path", "required": True, "schema": {"type": "string"}}
    for path, more in (("/models/{name}", []), ("/models/{name}/versions/{version}", [number])):
        extra = {"parameters": more}
        router.post(f"{path}/infer", openapi_extra=extra | _takes(InferenceRequest))(infer)
        router.get(f"{path}/ready", openapi_extra=extra)(ready)
        router.get(path, openapi_extra=extra)(metadata)
    return router


def _takes(model: type[BaseModel]) -> dict[str, Any]:
    """The routes read their own bodies, to apply the limits first, so FastAPI must be told."""
    schema = {"$ref": _SCHEMA.format(model=model.__name__)}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
