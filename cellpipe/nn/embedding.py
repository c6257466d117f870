"""Bucket codes to vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from cellpipe.fields.field import MISSING, Field, first_buckets, spans
from cellpipe.nn.jit import Array, inner, threaded
from cellpipe.nn.simd import AHEAD, prefetch

WAVES = 32
# A table of more categories than this has a sparse gradient, so a step's cost stops growing.
DENSE_ROWS = 100_000


class Pooled(nn.Module):
    """(rows, slots) codes to (rows, fields, size) vectors. A list's is the mean of its items'."""

    def __init__(self, spans: list[slice]) -> None:
        super().__init__()
        self.spans = spans

    def items(self, codes: Tensor) -> Tensor:
        """(rows, slots, size)."""
        raise NotImplementedError

    def forward(self, codes: Tensor) -> Tensor:
        items = self.items(codes)
        if items.shape[1] == len(self.spans):
            return items
        # One split, since the backward pass of each slice would fill a tensor of the whole size.
        widths = [span.stop - span.start for span in self.spans]
        parts = zip(items.split(widths, dim=1), codes.split(widths, dim=1), strict=True)
        return torch.cat(
            [slots if slots.shape[1] == 1 else _mean(slots, at) for slots, at in parts], dim=1
        )


def _mean(items: Tensor, codes: Tensor) -> Tensor:
    """An empty list has the vector of a missing value."""
    present = (codes != MISSING).to(items.dtype)
    count = present.sum(dim=1, keepdim=True)
    weights = torch.where(count > 0, present / count.clamp(min=1), 1 / codes.shape[1])
    return weights[:, None] @ items


class PlainEmbedding(Pooled):
    """One fixed vector for each bucket. A slot's rows of the `table` begin at its offset."""

    def __init__(self, spans: list[slice], table: Tensor, offsets: Tensor) -> None:
        super().__init__(spans)
        self.offsets = nn.Buffer(offsets.long(), persistent=False)
        self.table = nn.Embedding.from_pretrained(table)

    @staticmethod
    def of(fields: Sequence[Field], table: Tensor) -> "PlainEmbedding":
        """`table` has the buckets of each field in turn."""
        return PlainEmbedding(spans(fields), table, torch.from_numpy(first_buckets(fields)))

    def items(self, codes: Tensor) -> Tensor:
        return self.table(codes + self.offsets)


class FieldEmbedding(Pooled):
    """The embedding that is trained.

    A category's vector is free. A number's is a sum of cosine waves along its buckets, so that
    neighbouring buckets share what they learn. Wave k is weakened by k to the power of
    `smoothness`, which is 1 or is given for each of the vector's coordinates.
    """

    offsets: Tensor
    ends: Tensor
    basis: Tensor
    strength: Tensor
    sizes: Tensor
    by_kind: Tensor
    unsorted: Tensor

    def __init__(
        self, fields: Sequence[Field], size: int, smoothness: Tensor | None = None
    ) -> None:
        super().__init__(spans(fields))
        numbers = [field for field in fields if field.kind == "number"]
        width = max((field.size for field in numbers), default=0)
        starts, next_number, next_category = [], 0, len(numbers) * width
        for field in fields:
            if field.kind == "number":
                starts.append(next_number)
                next_number += width
            else:
                starts.append(next_category)
                next_category += field.size
        basis = torch.zeros(len(numbers), width, WAVES + 1)
        for index, field in enumerate(numbers):
            basis[index, : field.size] = _waves(field)
        slots = torch.tensor([field.slots for field in fields])
        self.number_slots = sum(field.slots for field in numbers)
        for name, values in (
            ("offsets", starts),
            ("ends", [span.stop for span in self.spans]),
            ("sizes", [field.size for field in fields]),
        ):
            self.register_buffer(name, torch.tensor(values).repeat_interleave(slots), False)
        self.register_buffer("basis", basis, persistent=False)
        # The last column marks a missing value, and is no wave.
        frequency = (torch.arange(WAVES + 1) % WAVES).clamp(min=1.0)[:, None]
        strength = frequency ** -(1 if smoothness is None else smoothness)
        self.register_buffer("strength", strength, persistent=False)
        self.register_buffer("by_kind", self.offsets.argsort(stable=True), persistent=False)
        self.register_buffer("unsorted", self.by_kind.argsort(), persistent=False)
        self.waves = nn.Parameter(0.1 * torch.randn(len(numbers), WAVES + 1, size))
        self.categories = nn.Parameter(0.1 * torch.randn(next_category - next_number, size))

    def table(self) -> Tensor:
        """Every bucket's vector; a slot's rows begin at its offset."""
        return torch.cat([self._numbers(), self.categories])

    def folded(self) -> PlainEmbedding:
        """This embedding as it is exported."""
        return PlainEmbedding(self.spans, self.table().detach(), self.offsets)

    def forward(self, codes: Tensor) -> Tensor:
        if self._has_kernels(codes) and not self.sparse:
            return _LookUp.apply(self._numbers(), self.categories, codes.contiguous(), self, True)
        return super().forward(codes)

    def items(self, codes: Tensor) -> Tensor:
        numbers = self._numbers()
        if self._has_kernels(codes):
            return _LookUp.apply(numbers, self.categories, codes.contiguous(), self, False)
        if not self.sparse:
            return functional.embedding(codes + self.offsets, torch.cat([numbers, self.categories]))
        parts = (
            functional.embedding(
                (codes + self.offsets)[:, self.by_kind[: self.number_slots]], numbers
            ),
            functional.embedding(self.category_rows(codes), self.categories, sparse=True),
        )
        return torch.cat(parts, dim=1).index_select(1, self.unsorted)

    @property
    def sparse(self) -> bool:
        return len(self.categories) > DENSE_ROWS

    @property
    def category_slots(self) -> Tensor:
        return self.by_kind[self.number_slots :]

    def category_rows(self, codes: Tensor) -> Tensor:
        """(rows, category slots): where in `categories` each code's vector is."""
        starts = self.offsets - self.basis.shape[0] * self.basis.shape[1]
        return (codes + starts).index_select(1, self.category_slots)

    def _has_kernels(self, codes: Tensor) -> bool:
        if codes.shape[1:] != self.offsets.shape:
            raise ValueError(f"Expected (rows, {len(self.offsets)}) codes, not {codes.shape}.")
        is_plain = self.categories.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        return codes.is_cpu and is_plain and not torch.compiler.is_compiling()

    def _numbers(self) -> Tensor:
        return torch.bmm(self.basis, self.waves * self.strength).flatten(0, 1)


class _LookUp(torch.autograd.Function):
    """The look-up on a CPU: it joins no tables, and its backward pass needs no sort.

    It gives a vector for each slot, or with `pooled` for each field, which stores no list's items.
    """

    @staticmethod
    def forward(
        ctx: Any,
        numbers: Tensor,
        categories: Tensor,
        codes: Tensor,
        module: FieldEmbedding,
        pooled: bool,
    ) -> Tensor:
        lowest, highest = codes.numpy().min(0, initial=0), codes.numpy().max(0, initial=0)
        if (wrong := np.flatnonzero((lowest < 0) | (highest >= module.sizes.numpy()))).size:
            raise IndexError(f"Field {wrong[0]} has a code outside its buckets.")
        ctx.save_for_backward(codes)
        slots = codes.shape[1]
        starts = [span.start for span in module.spans] if pooled else range(slots)
        ctx.module, ctx.numbers, ctx.bounds = module, len(numbers), np.array([*starts, slots])
        embedded = numbers.new_empty(len(codes), len(starts), numbers.shape[1])
        _gather(codes, module.offsets, ctx.bounds, numbers, categories, embedded)
        return embedded

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor | None, ...]:
        (codes,), module = ctx.saved_tensors, ctx.module
        slope, size = slope.contiguous(), slope.shape[2]
        slots = module.by_kind[: module.number_slots] if module.sparse else module.by_kind
        firsts = np.intersect1d(slots.numpy(), [span.start for span in module.spans])
        parts = ctx.bounds.searchsorted([firsts, module.ends.numpy()[firsts]])
        dense = slope.new_zeros(
            ctx.numbers + (0 if module.sparse else len(module.categories)), size
        )
        _scatter(codes, module.offsets, ctx.bounds, parts, slope, dense)
        d_categories = dense[ctx.numbers :]
        if module.sparse:
            d_categories = torch.sparse_coo_tensor(
                module.category_rows(codes).view(1, -1),
                slope.index_select(1, module.category_slots).view(-1, size),
                module.categories.shape,
                check_invariants=False,
            )
        return dense[: ctx.numbers], d_categories, None, None, None


@inner
def _items(codes: Array, row: int, first: int, end: int) -> int:
    """Of those slots. Padding is none."""
    count = 0
    for slot in range(first, end):
        count += codes[row, slot] != MISSING
    return count


@threaded
def _gather(
    codes: Array, offsets: Array, bounds: Array, numbers: Array, categories: Array, out: Array
) -> None:
    """Each part of a row is the mean over the slots between two `bounds`."""
    rows, parts, size = out.shape
    for row in prange(rows):
        following = min(np.int64(row) + 1, rows - 1)
        for part in range(parts):
            first, end = bounds[part], bounds[part + 1]
            is_number, count = offsets[first] < len(numbers), _items(codes, row, first, end)
            table, start = (
                (numbers, offsets[first])
                if is_number
                else (categories, offsets[first] - len(numbers))
            )
            prefetch(table, (start + codes[following, first]) * size)
            share = np.float32(1) / np.float32(count or end - first)
            for k in range(size):
                out[row, part, k] = 0
            for slot in range(first, end):
                if codes[row, slot] != MISSING or not count:
                    index = start + codes[row, slot]
                    for k in range(size):
                        out[row, part, k] += share * table[index, k]


@threaded
def _scatter(
    codes: Array, offsets: Array, bounds: Array, parts: Array, slope: Array, table: Array
) -> None:
    """Each field has rows of its own in the table, so threads that split the fields never meet.

    `parts` is (2, fields): where each field's parts begin and end.
    """
    rows, width, size = slope.shape
    for field in prange(parts.shape[1]):
        for row in range(rows):
            prefetch(slope, ((row + AHEAD) * width + parts[0, field]) * size)
            for part in range(parts[0, field], parts[1, field]):
                first, end = bounds[part], bounds[part + 1]
                count = _items(codes, row, first, end)
                share = np.float32(1) / np.float32(count or end - first)
                for slot in range(first, end):
                    if codes[row, slot] != MISSING or not count:
                        index = codes[row, slot] + offsets[slot]
                        for k in range(size):
                            table[index, k] += share * slope[row, part, k]


def _waves(field: Field) -> Tensor:
    """(buckets, WAVES + 1): the last column marks a missing value."""
    rows = field.counts[1:].sum(axis=1) + 1.0
    # Half by rank and half by rows, so that a heavy bucket (zero) stands apart from the rest.
    width = (rows / rows.sum() + 1 / len(rows)) / 2
    position = np.cumsum(width) - width / 2
    frequency = np.arange(WAVES)
    basis = np.zeros((field.size, WAVES + 1), np.float32)
    basis[1:, :WAVES] = np.cos(np.pi * np.outer(position, frequency))
    basis[MISSING, [0, WAVES]] = 1
    return torch.from_numpy(basis)
