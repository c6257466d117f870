"""Several models as one: a weighted sum of their margins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import onnx
import pyarrow as pa

from cellpipe import storage
from cellpipe.evaluation.calibration import Shift, calibrate
from cellpipe.evaluation.metrics import Vector
from cellpipe.evaluation.shares import fit_shares
from cellpipe.fields.field import Codes, Field
from cellpipe.fields.recoding import Recoding
from cellpipe.labels.objective import Objective
from cellpipe.models.interface import CODES, Model
from cellpipe.models.nodes import Nodes
from cellpipe.preparation.rows import Side

VALID_ROWS = 200_000
_FILE, _VALID = "blend.json", "valid.parquet"


@dataclass(frozen=True)
class Member:
    model: Model
    share: float = 0.0
    scale: float = 1.0
    shift: Shift = 0.0
    """With `scale`, its own calibration."""


@dataclass(frozen=True)
class Blend:
    """A member with no share is not scored, and is not exported."""

    fields: Sequence[Field]
    """Fine fields. A member reads some of them, or their coarse forms."""
    members: Mapping[str, Member]
    scale: float = 1.0
    shift: Shift = 0.0
    valid: Mapping[str, Vector] = field(default_factory=dict)
    """Each member's margins on the first validation rows, which later steps need too."""
    refit: "Refit | None" = None

    @property
    def shipped(self) -> "Blend":
        """What model.onnx holds."""
        return self.refit.model if self.refit else replace(self.of(self._sharing), valid={})

    def of(self, names: Sequence[str]) -> "Blend":
        """With only these members."""
        valid = {name: own for name, own in self.valid.items() if name in names}
        return replace(self, members={name: self.members[name] for name in names}, valid=valid)

    def margins(self, codes: Codes) -> Vector:
        return self.mixed({name: self.of_member(name, codes) for name in self._sharing})

    def of_member(self, name: str, codes: Codes) -> Vector:
        """Its calibrated margins."""
        member = self.members[name]
        return member.scale * member.model.margins(self._recodings[name](codes)) + member.shift

    def mixed(self, margins: Mapping[str, Vector]) -> Vector:
        shared = [self.members[name].share * margins[name] for name in self._sharing]
        return self.scale * np.sum(shared, axis=0) + self.shift

    def by_member(self, side: Side, limit: int | None = None) -> dict[str, Vector]:
        blocks = [
            [self.of_member(name, rows.codes) for name in self.members]
            for rows in side.in_order(limit)
        ]
        return dict(zip(self.members, map(np.concatenate, zip(*blocks, strict=True)), strict=True))

    def to_onnx(self) -> onnx.ModelProto:
        nodes, shift, terms = Nodes("blend"), np.array(self.shift), []
        for name in self._sharing:
            member = self.members[name]
            codes = nodes.recoded(CODES, self._recodings[name])
            weight = np.array(self.scale * member.share * member.scale, np.float32)
            margins = nodes.include(member.model.to_onnx(), codes)
            terms.append(nodes.add("Mul", margins, nodes.constant(weight)))
            shift = shift + self.scale * member.share * np.array(member.shift)
        total = nodes.add("Sum", *terms, nodes.constant(np.array(shift, np.float32)))
        return nodes.model(sum(field.slots for field in self.fields), total, shift.size)

    def save(self, folder: str) -> None:
        """Each member is saved by the step that trained it."""
        members = {name: [m.share, m.scale, m.shift] for name, m in self.members.items()}
        content = {"members": members, "scale": self.scale, "shift": self.shift}
        storage.write_json(f"{folder}/{_FILE}", content)
        flat = {name: margins.ravel() for name, margins in self.valid.items()}
        storage.write_table(f"{folder}/{_VALID}", pa.table(flat))

    @property
    def _sharing(self) -> list[str]:
        return [name for name, member in self.members.items() if member.share]

    @cached_property
    def _recodings(self) -> dict[str, Recoding]:
        return {n: Recoding.between(self.fields, m.model.fields) for n, m in self.members.items()}


class Refit(NamedTuple):
    model: Blend
    sides: list[str]
    """That it has learnt from, beside the training rows."""


def fit(
    fields: Sequence[Field], models: Mapping[str, Model], valid: Side, objective: Objective
) -> Blend:
    unfitted = Blend(fields, {name: Member(model) for name, model in models.items()})
    margins, rows = unfitted.by_member(valid, VALID_ROWS), valid.first(VALID_ROWS)
    labels, weights = rows.labels.astype(np.float64), rows.weights
    fits = {name: calibrate(own, labels, objective, weights) for name, own in margins.items()}
    margins = {name: scale * margins[name] + shift for name, (scale, shift) in fits.items()}
    calibrated = np.stack(list(margins.values()), axis=-1)
    shares = fit_shares(calibrated, labels, objective, weights, valid.crowding)
    members = {
        name: Member(models[name], float(share), *fits[name])
        for name, share in zip(models, shares, strict=True)
    }
    scale, shift = calibrate(calibrated @ shares, labels, objective, weights)
    return Blend(fields, members, scale, shift, margins)


def load(folder: str, fields: Sequence[Field], models: Mapping[str, Model]) -> Blend:
    stored = storage.read_json(f"{folder}/{_FILE}")
    members = {name: Member(models[name], *numbers) for name, numbers in stored["members"].items()}
    flat, shape = storage.read_table(f"{folder}/{_VALID}"), (-1, *np.shape(stored["shift"]))
    valid = {name: flat[name].to_numpy().reshape(shape) for name in flat.column_names}
    return Blend(fields, members, stored["scale"], stored["shift"], valid)
