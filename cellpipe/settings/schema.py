"""Every setting of a run, with its default. `None` means "chosen from the table"."""

import codecs
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from cellpipe.catalog import MODELS, ModelSpec
from cellpipe.errors import suggestion


def _comma_separated(value: object) -> object:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")] if value else []
    return value


def _assignments(value: object) -> object:
    if not isinstance(value, str):
        return value
    parts = [part.rpartition("=") for part in value.split(",") if part.strip()]
    pairs = {name.strip(): direction.strip().lower() for name, _, direction in parts}
    if "" in pairs or len(pairs) < len(parts):
        raise ValueError("name each column once, as in late=up,income=down")
    return pairs


_SPAN = r"\d+(\.\d+)?[hdw]?"


def _span(text: str) -> str:
    if not re.fullmatch(_SPAN, text):
        raise ValueError("give hours, days or weeks, such as 12h, 365d or 4w, or a bare number")
    return text


def _duration(text: str) -> str:
    if not re.fullmatch(r"\d+(\.\d+)?[smh]?", text) or not _length(text):
        raise ValueError("give seconds, minutes or hours, such as 90s, 10m or 2h")
    return text


def _length(span: str) -> float:
    """In the time column's units, which for dates are seconds."""
    units = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}
    return float(span.rstrip("smhdw")) * units.get(span[-1], 1)


Names = Annotated[list[str], BeforeValidator(_comma_separated)]
Directions = Annotated[dict[str, Literal["up", "down"]], BeforeValidator(_assignments)]
Numbers = Annotated[list[float], BeforeValidator(_comma_separated)]
Share = Annotated[float, Field(ge=0, lt=1)]
BatchSize = Annotated[int, Field(ge=2)]
Span = Annotated[str, AfterValidator(_span)]
Backend = Literal["auto", "reference", "torch", "numba", "triton"]
ObjectiveName = Literal["binary", "regression", "multiclass"]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


class InputSettings(Section):
    separator: Annotated[str, Field(pattern=r"^([ -~\t]|tab|space)$")] | None = None
    encoding: str = "utf-8"
    decimal: Literal[".", ","] = "."
    header: bool | None = None
    skip_rows: NonNegativeInt | None = None
    columns: Names = []
    missing: Names = []
    lists: dict[str, Annotated[str, Field(min_length=1)]] = {}

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str) -> str:
        try:
            return codecs.lookup(encoding).name
        except LookupError:
            raise ValueError("try utf-8, cp1252, latin-1 or utf-16") from None

    @field_validator("missing")
    @classmethod
    def _are_words(cls, markers: list[str]) -> list[str]:
        if any(re.fullmatch(r"[+-]?\d+\.?\d*", marker) for marker in markers):
            raise ValueError("a number is no missing marker; name it in profile.special")
        return markers


class ColumnSettings(Section):
    kind: Literal["number", "category", "date", "text"] | None = None
    special: Numbers | None = None
    edges: Annotated[Numbers, Field(min_length=1, max_length=255)] | None = None
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None

    @field_validator("date_format")
    @classmethod
    def _is_a_format(cls, text: str | None) -> str | None:
        if text in (None, "day-first", "month-first", "year-first"):
            return text
        try:
            moment = datetime(2024, 1, 31, tzinfo=UTC)
            if text and datetime.strptime(moment.strftime(text), text).year == moment.year:
                return text
        except (ValueError, re.error):
            pass
        raise ValueError("give day-first, month-first, year-first or codes such as %d.%m.%Y")

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.kind in ("category", "text") and (self.special or self.edges):
            raise ValueError(f"a {self.kind} has no edges or special values")
        if self.date_format and (self.kind in ("number", "text") or self.decimal):
            raise ValueError("only a date or a category has a date_format")
        return self


class SplitSettings(Section):
    valid: Annotated[float, Field(gt=0, lt=1)] = 0.1
    test: Share = 0.1
    key: Names = []
    recurring: Literal["auto", "together", "apart"] = "auto"
    window: Span | None = None

    @property
    def span(self) -> float:
        return _length(self.window or "inf")

    @model_validator(mode="after")
    def _leaves_training_rows(self) -> Self:
        if self.valid + self.test >= 1:
            raise ValueError("valid and test must add up to less than 1")
        return self


class RelatedSettings(Section):
    data: str | None = None
    key: dict[str, str] | Names = []
    time: str | None = None
    known_after: str | None = None
    parent: str | None = None
    max_age: Span | None = None
    input: InputSettings | None = None

    def joining(self, by_default: list[str]) -> dict[str, str]:
        """For each of the parent's joining columns, this table's."""
        return self.key if isinstance(self.key, dict) else {n: n for n in self.key or by_default}

    @property
    def written(self) -> str | None:
        """`known_after`, if it names a column and is no delay."""
        return None if re.fullmatch(_SPAN, self.known_after or "0") else self.known_after

    @property
    def delay(self) -> float:
        return 0 if self.written else _length(self.known_after or "0")

    @property
    def age(self) -> float | None:
        return _length(self.max_age) if self.max_age else None


class ProfileSettings(Section):
    keep: PositiveInt = 600
    aggregates: PositiveInt = 60
    rescue: bool = True
    buckets: Annotated[int, Field(ge=2, le=256)] = 32
    min_count: PositiveInt | None = None
    max_categories: PositiveInt = 1_000_000
    sample_rows: Annotated[int, Field(ge=100)] | None = None
    special: list[float] = []
    list_length: Annotated[int, Field(ge=1, le=1000)] = 100


class SparkSettings(Section):
    master: str = "local[*]"
    conf: dict[str, str] = {}


class ScreenSettings(Section):
    keep: PositiveInt = 36
    rows: Annotated[int, Field(ge=100)] = 200_000
    method: Literal["relevance", "tensor"] = "relevance"
    kernel: Literal["linear", "rbf"] = "linear"
    per_view: dict[str, PositiveInt] = {}


class ScanSettings(Section):
    enabled: bool = True
    fdr: Annotated[float, Field(gt=0, lt=1)] = 0.1
    resamples: PositiveInt = 20
    min_stability: Annotated[float, Field(ge=0, le=1)] = 0.5


class DnaSettings(Section):
    enabled: bool = True
    steps: PositiveInt | None = None
    batch: BatchSize | None = None
    rate: PositiveFloat = 1e-2
    weight_decay: NonNegativeFloat = 1e-3
    xi: NonNegativeFloat = 0.0


class GenomeSettings(Section):
    enabled: bool = True
    steps: PositiveInt | None = None
    batch: BatchSize | None = None
    rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 1e-3
    gamma: PositiveFloat | None = None
    c: NonNegativeFloat | None = None
    mu: PositiveFloat = 0.8
    reduction: Literal["mean", "sum"] = "mean"
    sparsity: NonNegativeFloat = 1.0
    max_pairs: NonNegativeInt | None = 64
    min_evidence: NonNegativeFloat | None = None
    mutate_below: NonNegativeFloat = 0.01
    mutate_chance: Annotated[float, Field(ge=0, le=1)] = 0.2
    mutate_every: PositiveInt = 10


class RetrainSettings(Section):
    steps: PositiveInt | None = None
    batch: BatchSize | None = None
    rate: PositiveFloat = 3e-3
    embedding_decay: NonNegativeFloat | None = None
    members: PositiveInt | None = None
    embedding_size: PositiveInt = 8
    hidden: list[PositiveInt] = [128, 128]
    field_dropout: Share | None = None
    relevance_power: NonNegativeFloat = 0.5
    bf16: bool | None = None
    patience: PositiveInt = 5


class TreeSettings(Section):
    rows: Annotated[int, Field(ge=100)] = 1_000_000
    rounds: PositiveInt = 3000
    rate: PositiveFloat | None = None
    crosses: Annotated[int, Field(ge=0, le=100)] = 40
    min_count: PositiveInt = 1
    max_fields: PositiveInt | None = None


class PointsSettings(Section):
    base_score: Annotated[float, Field(ge=-1e6, le=1e6)] = 600.0
    base_odds: PositiveFloat = 50.0
    to_double: Annotated[float, Field(ge=1e-3, le=1e6)] = 20.0


class FairnessSettings(Section):
    accepted: Annotated[float, Field(gt=0, lt=1)] | None = None
    search: bool = True
    reweigh: dict[str, dict[str, Annotated[float, Field(gt=-1, lt=1)]]] = {}

    @field_validator("reweigh", mode="before")
    @classmethod
    def _may_be_null(cls, given: object) -> object:
        """An empty mapping would only be merged into the champion's."""
        return given or {}


class GateSettings(Section):
    promote: Literal["auto", "manual"] = "auto"
    min_gain: float = 0.0
    auc_risk: NonNegativeFloat = 0.005
    rmse_risk: NonNegativeFloat = 0.01
    logloss_rise: NonNegativeFloat = 0.01
    logloss_wins_ties: bool = True
    calibration: NonNegativeFloat = 0.1
    impact_fall: NonNegativeFloat = 0.02
    max_refusals: NonNegativeInt | None = None


_NOTHING_GIVEN = ColumnSettings()


class Settings(Section):
    label: str
    positive: str | None = None
    objective: ObjectiveName = "binary"
    weight: str | None = None
    base_rate: Annotated[float, Field(gt=0, lt=1)] | None = None
    drop: Names = []
    protected: Names = []
    keep: Names = []
    categorical: Names = []
    columns: dict[str, ColumnSettings] = {}
    derive: bool = True
    monotone: Directions = {}
    adverse: Literal["high", "low"] = "high"
    segment: str | None = None
    time_column: str | None = None
    horizon: Span | None = None
    related: dict[Annotated[str, Field(pattern=r"^\w+$")], RelatedSettings] = {}
    views: dict[str, Annotated[Names, Field(min_length=1)]] = {}
    task: str | None = None
    history: dict[str, str] = {}
    model: str = "cell"
    name: Annotated[str, Field(pattern=r"^[^/:@%]+$")] = "cellpipe"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    preset: Literal["default", "paper"] = "default"
    effort: Annotated[float, Field(ge=0.1, le=10)] = 1.0
    time_limit: Annotated[str, AfterValidator(_duration)] | None = None
    refit: bool | None = None
    engine: Literal["auto", "spark", "local"] = "auto"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    processes: PositiveInt = 1
    backend: Backend = "auto"
    embedding_size: PositiveInt = 16
    checkpoint_seconds: NonNegativeFloat = 30
    keep_work: bool = False
    input: InputSettings = InputSettings()
    split: SplitSettings = SplitSettings()
    profile: ProfileSettings = ProfileSettings()
    spark: SparkSettings = SparkSettings()
    screen: ScreenSettings = ScreenSettings()
    scan: ScanSettings = ScanSettings()
    dna: DnaSettings = DnaSettings()
    genome: GenomeSettings = GenomeSettings()
    retrain: RetrainSettings = RetrainSettings()
    trees: TreeSettings = TreeSettings()
    points: PointsSettings = PointsSettings()
    fairness: FairnessSettings = FairnessSettings()
    gate: GateSettings = GateSettings()

    @property
    def spec(self) -> ModelSpec:
        spec = MODELS[self.model]
        return spec._replace(network="") if self.monotone else spec

    @property
    def signs(self) -> dict[str, int]:
        """1 for a field that can only raise the score as it rises, and -1 for the opposite."""
        return {name: 1 if way == "up" else -1 for name, way in self.monotone.items()}

    @property
    def wait(self) -> float:
        """The horizon: how long after a row's time its label is known."""
        return _length(self.horizon or "0")

    @property
    def seconds(self) -> float:
        """The time limit."""
        return _length(self.time_limit or "inf")

    @property
    def adverse_sign(self) -> int:
        """Of a change in the score that is bad for the client."""
        return 1 if self.adverse == "high" else -1

    @property
    def role_columns(self) -> list[str]:
        """The task, the histories and their candidates. They are categories, and always kept."""
        return [*filter(None, [self.task]), *self.history, *self.history.values()]

    @property
    def forced(self) -> set[str]:
        return {*self.keep, *self.monotone, *self.role_columns}

    def of_column(self, name: str) -> ColumnSettings:
        """With what other settings say of its kind."""
        given = self.columns.get(name, _NOTHING_GIVEN)
        if name in self.categorical or name in self.role_columns:
            return given.model_copy(update={"kind": "category"})
        return given

    @property
    def related_in_order(self) -> list[str]:
        """Parents first."""
        parents = {name: filter(None, [one.parent]) for name, one in self.related.items()}
        return list(TopologicalSorter(parents).static_order())

    def of_related(self, name: str) -> "Settings":
        """What these say of a related table's columns, which they name as in payments.amount."""

        def own(names: Iterable[str]) -> list[str]:
            return [one.removeprefix(f"{name}.") for one in names if one.startswith(f"{name}.")]

        alike = self.input.model_dump(include={"encoding", "decimal", "missing"})
        given = self.related[name].input
        return Settings(
            label="",
            derive=False,
            drop=own(self.drop),
            categorical=own(self.categorical),
            columns={column: self.columns[f"{name}.{column}"] for column in own(self.columns)},
            input=InputSettings(
                **alike | (given.model_dump(exclude_defaults=True) if given else {})
            ),
        )

    def names_a_related(self, text: str) -> bool:
        """Whether it may be a related table's column, or an aggregate."""
        return any(re.search(rf"^{name}[. ]| {name}\b", text) for name in self.related)

    def special(self, name: str) -> list[float]:
        """The numbers that are markers in this column."""
        own = self.of_column(name).special
        return self.profile.special if own is None else own

    @field_validator("model")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in MODELS:
            raise ValueError(f"`cellpipe models` lists the models.{suggestion(name, MODELS)}")
        return name

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.objective == "regression" and self.positive is not None:
            raise ValueError("A regression has no positive label. Leave out --positive.")
        if self.base_rate and (self.objective != "binary" or self.weight):
            raise ValueError("--base-rate is for a label of two classes, in place of --weight.")
        self._check_related()
        self._check_protected()
        if self.objective == "multiclass":
            self._check_many_classes()
        if self.monotone and not self.spec.can_be_monotone:
            raise ValueError(
                f"The model {self.model} cannot obey --monotone. Use scorecard, trees or cell."
            )
        for name, given in self.columns.items():
            if self.of_column(name).kind != given.kind and (given.kind or given.edges):
                raise ValueError(f"{name!r} is a category, so leave out its kind and its edges.")
        if self.screen.method == "tensor" and not self.views:
            raise ValueError("screen.method=tensor needs views, as in --set views.user=age,city.")
        if unknown := sorted(self.screen.per_view.keys() - self.views.keys()):
            raise ValueError(f"screen.per_view names {unknown[0]!r}, which is no view.")
        return self

    def _check_related(self) -> None:
        for name, one in self.related.items():
            if one.parent and one.parent not in self.related:
                raise ValueError(
                    f"related.{name}.parent is {one.parent!r}, which is no related table."
                )
        try:
            _ = self.related_in_order
        except CycleError:
            raise ValueError("A related table cannot be its own parent, or its parent's.") from None

    def _check_protected(self) -> None:
        if self.protected and self.objective != "binary":
            raise ValueError("--protected compares approval rates, so it needs a yes/no label.")
        if unknown := sorted(self.fairness.reweigh.keys() - self.protected):
            raise ValueError(
                f"fairness.reweigh names {unknown[0]!r}. Add that to --protected, or "
                "set fairness.reweigh=null."
            )
        used = {*self.forced, *self.split.key, self.time_column, self.weight}
        for one in self.related.values():
            key = one.joining([])
            used.update(key, key.values(), [one.time, one.written])
        if both := [name for name in self.protected if name in used]:
            raise ValueError(
                f"{both[0]!r} is protected, so it cannot also be a kept or monotone field, a key, "
                "a time or the weight."
            )

    def _check_many_classes(self) -> None:
        if not self.spec.takes_many_classes:
            able = ", ".join(name for name, spec in MODELS.items() if spec.takes_many_classes)
            raise ValueError(f"The model {self.model} cannot predict many classes. Use {able}.")
        for flag, value in (("--positive", self.positive), ("--monotone", self.monotone)):
            if value:
                raise ValueError(f"Many classes have no one score to go by. Leave out {flag}.")
