import threading
from itertools import chain, islice

import numpy as np
import pytest
import torch

from cellpipe.preparation.rows import Rows, Side
from cellpipe.training.batches import Shuffled, in_order
from cellpipe.training.process_group import ProcessGroup

CPU = torch.device("cpu")


def split(*lengths):
    """Read-only shards in which a row's codes are its number, and its label the parity."""
    shards = []
    for numbers in np.split(np.arange(sum(lengths), dtype=np.int32), np.cumsum(lengths)[:-1]):
        shards.append(Rows(np.stack([numbers, numbers], axis=1), (numbers % 2).astype(np.int8)))
        shards[-1][0].flags.writeable = False
    return Side.of(*shards)


def numbers(batches):
    seen = []
    for codes, labels, _ in batches:
        assert (codes.dtype, labels.dtype) == (torch.int32, torch.float32)
        assert torch.equal(codes[:, 0] % 2, labels)
        seen += codes[:, 0].tolist()
    return seen


def test_an_epoch_holds_each_row_once_in_an_order_set_by_the_seed():
    first, again, other = (
        numbers(islice(Shuffled(split(20, 30), 10, s, CPU), 5)) for s in (0, 0, 1)
    )
    assert sorted(first) == list(range(50))
    assert first == again != other


def test_a_ragged_tail_waits_for_a_later_epoch():
    batches = list(islice(Shuffled(split(11), 5, 0, CPU), 20))
    assert {len(batch.labels) for batch in batches} == {5}
    assert set(numbers(batches)) == set(range(11))


def test_a_shard_smaller_than_a_batch_comes_whole():
    assert sorted(numbers(islice(Shuffled(split(3), 10, 0, CPU), 1))) == [0, 1, 2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("limit", "count"), [(None, 5010), (5003, 5003), (7, 7), (10**6, 5010)])
def test_in_order(limit, count):
    assert numbers(in_order(split(5000, 10), CPU, limit)) == list(range(count))


def test_the_next_shard_is_read_by_another_thread_and_each_once_an_epoch():
    side, reads = split(10, 10, 10), []

    def read(number):
        reads.append(threading.current_thread() is threading.main_thread())
        return side.read(number)

    watched = Side(side.rows, side.shards, read)
    assert sorted(numbers(islice(Shuffled(watched, 5, 0, CPU), 12))) == sorted([*range(30)] * 2)
    assert (reads.count(True), len(reads) <= 7) == (1, True)


@pytest.mark.parametrize(("shards", "size"), [(1, 2), (2, 2), (3, 2), (2, 3), (7, 3)])
def test_processes_have_equal_parts_of_an_epoch_and_of_a_batch(shards, size):
    side, steps = split(*[1200] * shards), 2 * shards
    parts = [
        numbers(islice(Shuffled(side, 600, 0, CPU, ProcessGroup(rank, size)), steps))
        for rank in range(size)
    ]
    assert sorted(chain(*parts)) == list(range(side.rows))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch sees no GPU")
def test_queued_copies_to_a_gpu_arrive_intact():
    assert numbers(list(in_order(split(50_000), torch.device("cuda")))) == list(range(50_000))
