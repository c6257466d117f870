"""Settings from their layers: an earlier run's, a preset, a file, and the command line."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import yaml
from pydantic import ValidationError

from cellpipe.errors import CellpipeError, suggestion
from cellpipe.settings.schema import ColumnSettings, RelatedSettings, Settings
from cellpipe.versions import Format

FORMAT = Format("settings")

# Section V-B3 of the paper. Its gRDA constants assume about 20,000 steps of a summed loss.
PAPER: dict[str, Any] = {
    "profile": {"min_count": 20, "rescue": False},
    "scan": {"enabled": False},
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
    stored = _parse(text) or {}
    if not isinstance(stored, dict):
        raise CellpipeError("The settings must be YAML of the form 'name: value'.")
    stored = FORMAT.upgraded(stored, stored.pop("format", FORMAT.number), "The settings file")
    typed: dict[str, Any] = {}
    for assignment in assignments:
        typed = _merge(typed, _assigned(assignment))
    typed = _merge(typed, nested({k: flag for k, flag in flags.items() if flag not in (None, "")}))
    return _merge(_yielding(_capped(stored), typed), _capped(typed))


def of_related_flags(texts: Iterable[str]) -> dict[str, str]:
    """NAME=DATA as dotted settings. A mistaken one is not quoted, since it may hold a password."""
    parts = [re.fullmatch(r"\s*(\w+)=(.+)", text, re.DOTALL) for text in texts]
    if not all(parts):
        raise CellpipeError("--related takes NAME=DATA, with a name of letters, digits and _.")
    found = {f"related.{one[1]}.data": one[2].strip() for one in parts if one}
    if len(found) < len(parts):
        raise CellpipeError("Two related tables have one name.")
    return found


def validate(values: Mapping[str, Any], base: Mapping[str, Any] | None = None) -> Settings:
    """`base` holds the settings of an earlier run, which stand in for the defaults."""
    base, values = _yielding(base or {}, values), _capped(values)
    if values.get("preset") == "paper":
        values = _merge(PAPER, values)
    merged = _merge(base, values)
    if merged.get("preset") == "paper" and merged.get("model", "cell") == "cell":
        merged["model"] = "cell-network"
    try:
        return Settings.model_validate(merged)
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
    """The settings without those of the machines, among which Spark's may hold secrets."""
    return settings.model_dump(exclude={"spark", "processes", "keep_work"})


def dump(settings: Settings) -> str:
    """YAML that `load` reads back."""
    content = {"format": FORMAT.number, **shareable(settings)}
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True)


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under their dotted names."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        is_section = isinstance(value, dict) and value
        flat |= flatten(value, f"{prefix}{key}.") if is_section else {prefix + key: value}
    return flat


def _yielding(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> Mapping[str, Any]:
    """The earlier layer without the constants that a later layer's preset decides.

    A stored run spells every setting out, so those would otherwise outlast any preset.
    """
    if "preset" not in later or "paper" not in (earlier.get("preset"), later["preset"]):
        return earlier
    # The paper's preset has turned "cell" into "cell-network", so that goes with its constants.
    is_implied = earlier.get("preset") == "paper" and earlier.get("model") == "cell-network"
    return _without(earlier, PAPER | ({"model": None} if is_implied else {}))


def _capped(layer: Mapping[str, Any]) -> Mapping[str, Any]:
    """A `screen.keep` that is given holds for the trees too, unless they have their own."""
    screen = layer.get("screen")
    if not isinstance(screen, dict) or not str(screen.get("keep")).isdecimal():
        return layer
    return _merge({"trees": {"max_fields": screen["keep"]}}, layer)


def _without(values: Mapping[str, Any], others: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _without(value, others[key]) if key in others else value
        for key, value in values.items()
        if key not in others or (isinstance(value, dict) and isinstance(others[key], dict))
    }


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
    parts = key.strip().split(".", 3 if key.strip().startswith("related.") else 2)
    if parts[0] == "columns":  # So may a column's name.
        parts[1:] = ".".join(parts[1:]).rsplit(".", 1) if parts[1:] else []
    for part in reversed(parts):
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
        own = {error["loc"][1]: ColumnSettings()} if error["loc"][:-2] == ("columns",) else {}
        tables = {error["loc"][1]: RelatedSettings()} if error["loc"][:-2] == ("related",) else {}
        hint = suggestion(
            typed, flatten(Settings(label="", columns=own, related=tables).model_dump())
        )
        return f"There is no setting {typed!r}.{hint}"
    if error["type"] == "missing":
        return f"No {name} was given. Name it with --{name}."
    reason = error["msg"].removeprefix("Value error, ")
    if not name:
        return reason
    stop = "" if reason.endswith((".", "?")) else "."
    return f"The setting {name!r} cannot be {error['input']!r}: {reason}{stop}"
