"""Every setting of a run, with its default. `None` means "chosen from the table"."""

import codecs
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from cellpipe.errors import CellpipeError, suggestion
from cellpipe.models.catalog import MODELS
from cellpipe.versions import FORMAT, check_format


def _comma_separated(value: object) -> object:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")] if value else []
    return value


Names = Annotated[list[str], BeforeValidator(_comma_separated)]
Share = Annotated[float, Field(ge=0, lt=1)]
BatchSize = Annotated[int, Field(ge=2)]
Backend = Literal["auto", "reference", "torch", "numba", "triton"]
Objective = Literal["binary", "regression"]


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


class SplitSettings(Section):
    valid: Annotated[float, Field(gt=0, lt=1)] = 0.1
    test: Share = 0.1
    key: Names = []
    window: Annotated[str, Field(pattern=r"^\d+(\.\d+)?[hdw]?$")] | None = None

    @property
    def span(self) -> float:
        """The window in the time column's units, which for dates are seconds."""
        text = self.window or "inf"
        return float(text.rstrip("hdw")) * {"h": 3600, "d": 86_400, "w": 604_800}.get(text[-1], 1)

    @model_validator(mode="after")
    def _leaves_training_rows(self) -> Self:
        if self.valid + self.test >= 1:
            raise ValueError("valid and test must add up to less than 1")
        return self


class ProfileSettings(Section):
    keep: PositiveInt = 600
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
    min_evidence: NonNegativeFloat | None = 1.0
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


class GateSettings(Section):
    promote: Literal["auto", "manual"] = "auto"
    min_gain: float = 0.0
    auc_risk: NonNegativeFloat = 0.005
    rmse_risk: NonNegativeFloat = 0.01
    logloss_rise: NonNegativeFloat = 0.01
    calibration: NonNegativeFloat = 0.1


class Settings(Section):
    label: str
    positive: str | None = None
    objective: Objective = "binary"
    drop: Names = []
    keep: Names = []
    categorical: Names = []
    time_column: str | None = None
    views: dict[str, Annotated[Names, Field(min_length=1)]] = {}
    task: str | None = None
    history: dict[str, str] = {}
    model: str = "cell"
    name: Annotated[str, Field(pattern=r"^[^/:@%]+$")] = "cellpipe"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    preset: Literal["default", "paper"] = "default"
    effort: Annotated[float, Field(ge=0.1, le=10)] = 1.0
    engine: Literal["auto", "spark", "local"] = "auto"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    backend: Backend = "auto"
    embedding_size: PositiveInt = 16
    checkpoint_seconds: NonNegativeFloat = 30
    input: InputSettings = InputSettings()
    split: SplitSettings = SplitSettings()
    profile: ProfileSettings = ProfileSettings()
    spark: SparkSettings = SparkSettings()
    screen: ScreenSettings = ScreenSettings()
    dna: DnaSettings = DnaSettings()
    genome: GenomeSettings = GenomeSettings()
    retrain: RetrainSettings = RetrainSettings()
    gate: GateSettings = GateSettings()

    @property
    def role_columns(self) -> list[str]:
        """The task, the histories and their candidates. They are categories, and always kept."""
        return [*filter(None, [self.task]), *self.history, *self.history.values()]

    @property
    def forced(self) -> set[str]:
        return {*self.keep, *self.role_columns}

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
        if self.screen.method == "tensor" and not self.views:
            raise ValueError("screen.method=tensor needs views, as in --set views.user=age,city.")
        if unknown := sorted(self.screen.per_view.keys() - self.views.keys()):
            raise ValueError(f"screen.per_view names {unknown[0]!r}, which is no view.")
        return self


# Section V-B3 of the paper. Its gRDA constants assume about 20,000 steps of a summed loss.
PAPER = {
    "profile": {"min_count": 20},
    "dna": {"steps": 20_000, "batch": 2000, "rate": 1e-3, "weight_decay": 1e-3, "xi": 1e-3},
    "genome": {
        "steps": 20_000,
        "batch": 2000,
        "rate": 1e-3,
        "gamma": 1e-3,
        "c": 0.5,
        "mu": 0.8,
        "reduction": "sum",
        "max_pairs": None,
        "min_evidence": None,
        "mutate_below": 0.1,
        "mutate_chance": 0.2,
        "mutate_every": 100,
    },
    "retrain": {
        "batch": 2000,
        "rate": 1e-3,
        "members": 1,
        "embedding_size": 16,
        "hidden": [400, 400],
        "field_dropout": 0,
        "relevance_power": 1,
    },
}


def load(text: str = "", assignments: Iterable[str] = (), **flags: object) -> Settings:
    """Settings from the preset, YAML `text`, `key=value` assignments and flags; the last wins."""
    return validate(given(text, assignments, **flags))


def given(text: str = "", assignments: Iterable[str] = (), **flags: object) -> dict[str, Any]:
    """Only what the user gave, nested and not yet checked."""
    values = _parse(text) or {}
    if not isinstance(values, dict):
        raise CellpipeError("The settings must be YAML of the form 'name: value'.")
    check_format(values.pop("format", FORMAT), "The settings file")
    for assignment in assignments:
        values = _merge(values, _assigned(assignment))
    return _merge(values, nested({k: flag for k, flag in flags.items() if flag not in (None, "")}))


def validate(values: Mapping[str, Any], base: Mapping[str, Any] | None = None) -> Settings:
    """`base` holds the settings of an earlier run, which stand in for the defaults."""
    if values.get("preset") == "paper":
        values = _merge(PAPER, values)
    try:
        return Settings.model_validate(_merge(base or {}, values))
    except ValidationError as error:
        raise CellpipeError("\n".join(map(_explain, error.errors()))) from None


def changed(settings: Settings, values: Mapping[str, Any]) -> Settings:
    """The settings with some changed. Names may be nested or dotted."""
    return validate(nested(values), settings.model_dump())


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    whole: dict[str, Any] = {}
    for key, value in values.items():
        whole = _merge(whole, _nested(key, value))
    return whole


def shareable(settings: Settings) -> dict[str, Any]:
    """The settings without Spark's, which may hold secrets and do not change the result."""
    return settings.model_dump(exclude={"spark"})


def dump(settings: Settings) -> str:
    """YAML that `load` reads back."""
    content = {"format": FORMAT, **shareable(settings)}
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True)


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under their dotted names."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        nested = isinstance(value, dict) and value
        flat |= flatten(value, f"{prefix}{key}.") if nested else {prefix + key: value}
    return flat


class _TextLoader(yaml.BaseLoader):
    """Leaves typing to pydantic: plain YAML would read `positive: yes` as a boolean."""

    def construct_scalar(self, node: Any) -> Any:
        is_null = not node.style and node.value in ("null", "~", "")
        return None if is_null else node.value


def _parse(text: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except yaml.YAMLError as error:
        raise CellpipeError(f"The settings are not valid YAML: {error}") from None


def _assigned(assignment: str) -> dict[str, Any]:
    key, equals, text = assignment.partition("=")
    if not equals:
        raise CellpipeError(f"--set takes key=value, such as dna.steps=500, not {assignment!r}.")
    value: Any = _parse(text) if text.startswith(("[", "{")) or text == "null" else text
    return _nested(key, value)


def _nested(key: str, value: Any) -> dict[str, Any]:
    # Spark's own keys hold dots, so only the first two separate sections.
    for part in reversed(key.strip().split(".", 2)):
        value = {part: value}
    return value


def _merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        both_sections = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merge(merged[key], value) if both_sections else value
    return merged


def _explain(error: Any) -> str:
    name = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        typed = next(iter(flatten({name: error["input"]})))
        hint = suggestion(typed, flatten(Settings(label="").model_dump()))
        return f"There is no setting {typed!r}.{hint}"
    if error["type"] == "missing":
        return f"No {name} was given. Name it with --{name}."
    reason = error["msg"].removeprefix("Value error, ")
    if not name:
        return reason
    stop = "" if reason.endswith((".", "?")) else "."
    return f"The setting {name!r} cannot be {error['input']!r}: {reason}{stop}"
