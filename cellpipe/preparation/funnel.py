"""The IV table: which fields go on to the search, and why each of the others does not."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, replace

import pyarrow as pa

from cellpipe.errors import CellpipeError
from cellpipe.fields import iv
from cellpipe.fields.field import MISSING, OTHER, Field
from cellpipe.fields.vocabularies import rare_values_matter
from cellpipe.labels import leaks
from cellpipe.preparation.profile import Fitted
from cellpipe.settings import Settings
from cellpipe.sources import spreadsheets

KEPT = "kept"
DROPPED = "dropped by request"
UNSUPPORTED, NOT_REUSED = "unsupported type", "not in the genome"
WEIGHT, PROTECTED, NOT_TAKEN = "weight", "protected", "not read by this model"
UNIQUE, LOW_IV = "unique id", "low IV"
# The most of the places that pairs can claim.
_PAIRED_SHARE = 0.25


@dataclass
class Entry:
    field: str
    status: str
    kind: str | None = None
    buckets: int | None = None
    missing_share: float | None = None
    iv: float | None = None
    iv_corrected: float | None = None
    rescued_by: str | None = None
    """The other field of the pair that brought it past the IV cut."""
    leaks: str | None = None
    """The column that the field comes from, if the field gives the label away."""


def rank(fitted: Sequence[Fitted], left_out: Mapping[str, str], settings: Settings) -> list[Entry]:
    """Every column but the label, best first."""
    entries = []
    originals: dict[int, str] = {}
    forced = settings.forced
    for field, fine, fingerprint, is_unique in sorted(
        fitted, key=lambda f: (f.field.name not in forced, f.field.name)
    ):
        entry = Entry(field.name, UNIQUE, field.kind) if is_unique else _measure(field)
        # A rare class may be a small part of a number's coarse bucket.
        both = [field, fine] if field.kind == "number" else [field]
        if any(leaks.gives_label_away(one, settings.objective) for one in both):
            entry.leaks = field.sources[0]
        if field.name in forced:
            entry.status = KEPT
        elif entry.status == KEPT and fingerprint in originals:
            entry.status = f"duplicate of {originals[fingerprint]}"
        if entry.status == KEPT:
            originals.setdefault(fingerprint, field.name)
        entries.append(entry)
    entries += [Entry(name, reason) for name, reason in left_out.items()]
    entries.sort(key=_best_first)

    if not any(entry.status == KEPT for entry in entries):
        raise CellpipeError(
            "No field is usable: each is empty, constant or different in every row."
        )
    return entries


def with_offered(
    entries: Sequence[Entry], fitted: Sequence[Fitted], settings: Settings
) -> list[Entry]:
    """With fields that skip the filters and the searches, and that only a blend may take."""
    offered = [replace(_measure(one.field), status=NOT_TAKEN) for one in fitted]
    for entry, (field, fine, *_) in zip(offered, fitted, strict=True):
        if any(leaks.gives_label_away(one, settings.objective) for one in (field, fine)):
            entry.leaks = field.sources[0]
    return sorted([*entries, *offered], key=_best_first)


def _best_first(entry: Entry) -> tuple[bool, float, str]:
    return entry.iv_corrected is None, -(entry.iv_corrected or 0), entry.field


def cut(
    entries: Sequence[Entry],
    fields: Mapping[str, Field],
    settings: Settings,
    find_pairs: Callable[[list[Field]], list[tuple[str, str]]],
) -> None:
    """Leave `profile.keep` of the usable fields: those of real pairs, and then the best by IV."""
    usable = [entry for entry in entries if entry.status == KEPT]
    places = max(settings.profile.keep - len(settings.forced), 0)
    # IV cannot judge a list, whose use may lie in the order of its items.
    forced = settings.forced | {entry.field for entry in usable if fields[entry.field].length}
    rivals = [entry for entry in usable if entry.field not in forced]
    partners: dict[str, str] = {}
    if settings.profile.rescue and len(rivals) > places > 1:
        plain = [fields[entry.field] for entry in usable if not fields[entry.field].length]
        for left, right in find_pairs(plain):
            with_pair = {left: right, right: left} | partners
            if len(with_pair.keys() - forced) <= max(places * _PAIRED_SHARE, 2):
                partners = with_pair
    for entry in rivals[places:]:
        entry.rescued_by = partners.get(entry.field)
    best = sorted(rivals, key=lambda entry: entry.field not in partners)[:places]
    narrow(entries, forced.union(entry.field for entry in best), LOW_IV)


def spare(entries: Sequence[Entry], fitted: Mapping[str, Fitted]) -> list[str]:
    """The ids that were dropped too soon, as only their rare values say something."""
    dropped = (fitted[entry.field] for entry in entries if entry.status in (UNIQUE, LOW_IV))
    return [one.field.name for one in dropped if rare_values_matter(one.fine, one.field)]


def narrow(entries: Sequence[Entry], survivors: Collection[str], reason: str) -> None:
    """Record why the kept fields that are not among the `survivors` went no further."""
    for entry in entries:
        if entry.status == KEPT and entry.field not in survivors:
            entry.status = reason


def restore(entries: Sequence[Entry], inputs: Collection[str]) -> None:
    """The trees may read a field that an earlier stage has dropped."""
    for entry in entries:
        if entry.field in inputs:
            entry.status = KEPT


def warnings(entries: Sequence[Entry], settings: Settings) -> list[str]:
    kept = [entry for entry in entries if entry.status == KEPT]
    certain = dict.fromkeys(entry.leaks for entry in kept if entry.leaks)
    told = [
        f"Likely leak: {column!r} gives the label away. If it is not known when you score, add it "
        "to --drop. A model that reads it is promoted only if --keep names it."
        for column in certain
    ]
    told += [
        f"Likely leak: {entry.field!r} predicts the label suspiciously well alone "
        f"(IV {entry.iv_corrected:.1f}). If it is not known when you score, add it to --drop."
        for entry in kept
        if (entry.iv_corrected or 0) >= leaks.SUSPECT_IV and not entry.leaks
    ]
    most = settings.profile.max_categories
    return told + [
        f"{entry.field!r} fills profile.max_categories ({most:,}); rarer values count as 'other'."
        for entry in entries
        if entry.kind != "number" and (entry.buckets or 0) > most
    ]


def as_table(entries: Sequence[Entry]) -> pa.Table:
    return pa.Table.from_pylist([asdict(entry) for entry in entries])


def as_csv(entries: Sequence[Entry]) -> str:
    return spreadsheets.as_csv([asdict(entries[0]), *map(astuple, entries)])


def _measure(field: Field) -> Entry:
    rows = field.counts.sum(axis=1)
    weighted, buckets = field.weighted.sum(axis=1), int((rows > 0).sum())
    missing = min(
        float(weighted[MISSING] / weighted.sum() * (rows.sum() / sum(field.class_rows))), 1.0
    )
    if buckets == 1:
        all_rare = field.kind != "number" and rows[OTHER]
        status = "empty" if rows[MISSING] else UNIQUE if all_rare else "constant"
        return Entry(field.name, status, field.kind, buckets, missing)
    (value, noise), kind = iv.of_field(field), f"{field.kind} list" if field.length else field.kind
    return Entry(field.name, KEPT, kind, buckets, missing, value, value - noise)
