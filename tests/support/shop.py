"""A table with views, tasks, a history and sequences, prepared once for every model."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from cellpipe import settings
from cellpipe.catalog import MODELS
from cellpipe.fields import views
from cellpipe.models.network_model import build
from cellpipe.records.genome import Genome, Interaction, MainEffect
from cellpipe.training.trainer import Trainer
from cellpipe_components.steps import preparation
from helpers import prepare, saved

NETWORKS = [name for name, model in MODELS.items() if model.network]
LAYOUT = [
    "views={client: [age, city, seen, pulse], offer: [item, price, tags], place: [city, tags]}",
    "task=tags",
    "history.seen=item",
    "input.lists.tags=|",
]
LAYOUT_FLAGS = [word for setting in LAYOUT for word in ("--set", setting)]
AS_TEXT = ["input.lists={tags: '|', seen: ^, pulse: ' '}"]


def visits(rows=1500, seed=0):
    random = np.random.default_rng(seed)

    def lists(draw, longest):
        return [draw(length).tolist() for length in random.integers(longest + 1, size=rows)]

    frame = pd.DataFrame(
        {
            "age": np.where(random.random(rows) < 0.1, np.nan, random.normal(40, 9, rows).round(1)),
            "city": random.choice(["Oslo", "Köln", "Lyon"], rows),
            "item": random.integers(8, size=rows),
            "price": random.lognormal(size=rows).round(2),
            "tags": map("|".join, lists(lambda n: random.permutation(list("abcd"))[:n], 3)),
            "seen": lists(lambda n: random.integers(10, size=n), 5),
            "pulse": lists(lambda n: random.normal(size=n).round(2), 4),
        }
    )
    again = np.array([item in seen for item, seen in zip(frame.item, frame.seen, strict=True)])
    logit = 2 * again + 2 * frame.tags.str.contains("a") + (frame.city == "Oslo") - 1.5
    return frame.assign(
        y=(random.logistic(logit) > 0).astype(int), spent=100 + 20 * random.normal(logit)
    )


def prepared(folder, frame, *assignments):
    work = prepare(folder, saved(frame, folder / "t.parquet"), *assignments)
    return SimpleNamespace(frame=frame, work=work, table=preparation.encoded_table(work))


def untrained(data, name, **changes):
    """(network, trainer, the training and the validation rows)."""
    options = settings.changed(data.work.settings, {"model": name, **changes})
    fields = views.inputs(options, data.table.fields)
    pairs = [Interaction(fields[0].name, fields[-1].name, "product", 1.0)]
    genome = Genome([MainEffect(field.name, 1.0) for field in fields], pairs)
    sides = [data.table.side(side, fields) for side in ("train", "valid")]
    return build(fields, genome, options), Trainer(fields, options), sides


def as_text(frame):
    def joined(column, separator):
        return [separator.join(map(str, items)) for items in column]

    return frame.assign(seen=joined(frame.seen, "^"), pulse=joined(frame.pulse, " "))
