"""Each challenger against its definition, written as plain loops over one row."""

import itertools
import math

import pytest
import torch

import shop
from cellpipe.catalog import MODELS
from cellpipe.fields import views
from cellpipe.fields.field import MISSING, OTHER, spans
from cellpipe.networks import autoint, finalmlp
from cellpipe.training.batches import first_rows

FORMULAS = {}
CPU = torch.device("cpu")


def formula(*names):
    return lambda function: FORMULAS.update(dict.fromkeys(names, function)) or function


class Row:
    """One row's codes, and look-ups that use nothing of the networks but their tables."""

    def __init__(self, trainer, codes):
        self.fields, self.settings = trainer.fields, trainer.settings
        self.cells = [codes[span].tolist() for span in spans(self.fields)]
        self.count, self.views = len(self.fields), views.places(self.settings, self.fields)
        self.pairs = list(itertools.combinations(range(self.count), 2))

    def place(self, name):
        return [field.name for field in self.fields].index(name)

    def items(self, at):
        return [code for code in self.cells[at] if code != MISSING] or [MISSING]

    def vectors(self, embedding, places=None):
        """A vector for each field; a list's is the mean of its items'."""
        inner, gain = getattr(embedding, "vectors", embedding), getattr(embedding, "gain", 1)
        table = inner.table() if hasattr(inner, "waves") else inner.table.weight
        means = []
        for span, at in zip(inner.spans, places or range(self.count), strict=True):
            rows = [table[inner.offsets[span.start] + code] for code in self.items(at)]
            means.append(gain * sum(rows) / len(rows))
        return means

    def linear(self, net):
        return sum(self.vectors(net.linear.weights))[0]


def mlp(layers, *parts, member=0):
    state = torch.cat([part.flatten() for part in parts])
    for layer in layers.hidden[::2]:
        state = (state @ layer.weight[member] + layer.bias[member, 0]).clamp(min=0)
    return (state @ layers.output.weight[member] + layers.output.bias[member, 0]).squeeze()


def normed(norm, value, at):
    plain = (value - norm.running_mean[at]) / (norm.running_var[at] + norm.eps).sqrt()
    return plain * norm.weight[at] + norm.bias[at] if norm.affine else plain


@formula("lr")
def _(net, row):
    return row.linear(net)


@formula("fm")
def fm(net, row):
    e = row.vectors(net.embedding)
    return row.linear(net) + sum(e[i] @ e[j] for i, j in row.pairs)


@formula("hofm")
def _(net, row):
    triples = itertools.combinations(row.vectors(net.third), 3)
    return fm(net, row) + sum((a * b * c).sum() for a, b, c in triples)


@formula("afm")
def _(net, row):
    e, (first, _, last) = row.vectors(net.embedding), net.attention
    products = [e[i] * e[j] for i, j in row.pairs]
    raised = [(last.weight[0] @ (first.weight @ p + first.bias).relu()).exp() for p in products]
    attended = sum(a / sum(raised) * p for a, p in zip(raised, products, strict=True))
    return row.linear(net) + net.readout @ attended


@formula("ffm")
def _(net, row):
    e = [vector.chunk(row.count) for vector in row.vectors(net.embedding)]
    return row.linear(net) + sum(e[i][j] @ e[j][i] for i, j in row.pairs)


@formula("wide-deep")
def wide_deep(net, row):
    return row.linear(net) + mlp(net.mlp, *row.vectors(net.embedding))


@formula("deepfm")
def _(net, row):
    return fm(net, row) + mlp(net.mlp, *row.vectors(net.embedding))


@formula("nfm")
def _(net, row):
    e = row.vectors(net.embedding)
    pooled = sum(e[i] * e[j] for i, j in row.pairs)
    return row.linear(net) + mlp(net.mlp, normed(net.norm, pooled, slice(None)))


@formula("dcn", "dcnv2")
def _(net, row):
    x0 = x = torch.cat(row.vectors(net.embedding))
    for layer, b in zip(net.crosses, net.shifts, strict=True):
        if row.settings.model == "dcn":
            x = x0 * (layer.weight[0] @ x) + b + x
        else:
            x = torch.stack([x0[i] * (layer.weight[i] @ x + b[i]) + x[i] for i in range(len(x))])
    return net.readout.weight[0] @ x + mlp(net.mlp, x0)


@formula("ipnn")
def _(net, row):
    e = row.vectors(net.embedding)
    return mlp(net.mlp, *e, *(e[i] @ e[j] for i, j in row.pairs))


@formula("opnn")
def _(net, row):
    e, kernels = row.vectors(net.embedding), zip(row.pairs, net.products.kernels, strict=True)
    return mlp(net.mlp, *e, *((torch.outer(e[i], e[j]) * k).sum() for (i, j), k in kernels))


@formula("xdeepfm")
def _(net, row):
    e = maps = row.vectors(net.embedding)
    pooled = []
    for layer in (net.first, net.second):
        products = [before * field for before in maps for field in e]
        maps = [
            sum(w * p for w, p in zip(weights, products, strict=True)) for weights in layer.weight
        ]
        pooled += [one.sum() for one in maps]
    return wide_deep(net, row) + net.readout.weight[0] @ torch.stack(pooled)


@formula("autoint")
def _(net, row):
    e = row.vectors(net.embedding)
    for layer in net.layers:
        *matrices, residual = layer.weight.chunk(4)
        updated = []
        for vector in e:
            heads = []
            for q, k, v in zip(*(m.chunk(autoint.HEADS) for m in matrices), strict=True):
                raised = [((q @ vector) @ (k @ other)).exp() for other in e]
                heads.append(sum(a * (v @ x) for a, x in zip(raised, e, strict=True)) / sum(raised))
            updated.append((torch.cat(heads) + residual @ vector).relu())
        e = updated
    return net.readout.weight[0] @ torch.cat(e)


@formula("autogroup")
def _(net, row):
    orders, by_order = len(net.logits), []
    e = [vector.chunk(orders) for vector in row.vectors(net.embedding)]
    for p in range(1, orders + 1):
        groups = []
        for logits, w in zip(net.logits[p - 1], net.weight[p - 1], strict=True):
            v = [
                w[i] * normed(net.norm, e[i][p - 1], i * orders + p - 1) * (logits[i] > 0)
                for i in range(row.count)
            ]
            groups.append(sum(v) if p == 1 else (sum(v) ** p - sum(x**p for x in v)).sum())
        by_order.append(torch.stack(groups, dim=-1))
    return row.linear(net) + mlp(net.mlp, *by_order)


@formula("autofis-fm", "autofis-ipnn")
def _(net, row):
    net.kept[::2] = 0
    e = row.vectors(net.embedding)
    z = [
        net.alpha[at] * normed(net.norm, e[i] @ e[j], at) * (at % 2)
        for at, (i, j) in enumerate(row.pairs)
    ]
    return mlp(net.mlp, *e, *z) if hasattr(net, "mlp") else row.linear(net) + sum(z)


@formula("fnn")
def _(net, row):
    return mlp(net.mlp, *row.vectors(net.linear.weights), *row.vectors(net.embedding))


@formula("deep-crossing")
def _(net, row):
    z = torch.cat(row.vectors(net.embedding))
    for one, _, two in net.units:
        z = (z + two.weight @ (one.weight @ z + one.bias).relu() + two.bias).relu()
    return net.readout.weight[0] @ z


@formula("dssm")
def _(net, row):
    e, first = row.vectors(net.embedding), row.views[0]
    rest = [e[at] for at in range(row.count) if at not in first]
    return mlp(net.towers[0], *(e[at] for at in first)) @ mlp(net.towers[1], *rest)


def quantile_features(field, code, as_waves=False):
    if code == MISSING:
        return torch.tensor([0, 0, 0, 1.0])
    rows = field.counts.sum(axis=1)
    q = (rows[1:code].sum() + rows[code] / 2) / rows[1:].sum()
    if as_waves:
        return torch.tensor([*(math.sqrt(2) * math.cos(k * math.pi * q) for k in (1, 2, 3)), 0])
    return 3 * torch.tensor([q - 1 / 2, q**2 - 1 / 3, math.sqrt(q) - 2 / 3, 0])


@formula("youtube-dnn")
def _(net, row):
    numbers = [
        sum(quantile_features(field, code) for code in row.items(at)) / len(row.items(at))
        for at, field in enumerate(row.fields)
        if field.kind == "number"
    ]
    others = [at for at, field in enumerate(row.fields) if field.kind != "number"]
    return mlp(net.mlp, *numbers, *row.vectors(net.parts[1].inner, others))


@formula("finalmlp")
def _(net, row):
    x0 = torch.cat(row.vectors(net.embedding))
    a, b = (mlp(net.streams, x0 * 2 * net.gates[s].sigmoid(), member=s).relu() for s in (0, 1))
    heads = zip(a.chunk(finalmlp.HEADS), net.fusion, b.chunk(finalmlp.HEADS), strict=True)
    return a @ net.readout[0, :, 0] + b @ net.readout[1, :, 0] + sum(u @ w @ v for u, w, v in heads)


@formula("def")
def _(net, row):
    def split(feature, left, right):
        return {
            "split_feature": feature,
            "threshold": 0.1,
            "left_child": left,
            "right_child": right,
        }

    def leaf(node):
        while "leaf_value" not in node:
            node = node["left_child" if x0[node["split_feature"]] <= 0.1 else "right_child"]
        return node["leaf_value"]

    a, b, c, d = ({"leaf_value": value} for value in (1.0, 2.0, 4.0, 8.0))
    trees, x0 = (
        [split(0, split(5, a, b), c), d, split(9, b, d)],
        torch.cat(row.vectors(net.embedding)),
    )
    net.plant(trees)
    net.double()
    return sum(map(leaf, trees))


# The factorised models: each entry of the weight tensor that the row touches, one by one.


def by_tensor(modes, readout):
    """Σ over one row of factors from each mode, of that entry: Σ_f φ_f Π_modes row_f."""
    return sum(readout @ math.prod(rows) for rows in itertools.product(*modes))


def with_constants(net, row):
    e = row.vectors(net.embedding)
    return [[a, *(e[at] for at in view)] for a, view in zip(net.constants, row.views, strict=True)]


@formula("tf")
def _(net, row):
    e = row.vectors(net.embedding)
    return by_tensor([[e[at] for at in view] for view in row.views], torch.ones(net.size))


@formula("mvm")
def _(net, row):
    return by_tensor(with_constants(net, row), torch.ones(net.size))


@formula("mfm", "mfm-t", "mfm-f", "mfm-f-s")
def _(net, row):
    task = row.place(row.settings.task)
    (factors,), tasks = row.vectors(net.task_factors.inner, [task]), row.items(task)
    shared = by_tensor(with_constants(net, row), 1 + factors)
    if row.settings.model == "mfm-t":
        return shared
    return shared + sum(u[t] for u in row.vectors(net.linear) for t in tasks) / len(tasks)


@formula("sfm")
def _(net, row):
    e, total = [vector.split(net.size) for vector in row.vectors(net.embedding)], 0
    belongs = [tuple(at in view for view in row.views) for at in range(row.count)]
    kinds = list(dict.fromkeys(belongs))
    assert len(kinds) == 4
    for v in range(len(row.views)):
        modes = [
            [net.constants[v, j]]
            + [
                torch.cat([e[at][0], e[at][1 + v]])
                for at in range(row.count)
                if belongs[at] == kind
            ]
            for j, kind in enumerate(kinds)
            if kind[v]
        ]
        total += by_tensor(modes, net.readout[v])
    return total


@formula("stm")
def _(net, row):
    w = row.vectors(net.weights)
    modes = [[weights[v : v + 1] for weights in w] for v in range(len(row.views))]
    return by_tensor(modes, torch.ones(1))


@formula("exm")
def _(net, row):
    cores = zip(net.constants, row.vectors(net.embedding), strict=True)
    subsets = itertools.product(*((g, core.view(net.rank, -1)) for g, core in cores))
    return sum(torch.linalg.multi_dot(list(subset))[0, 1] for subset in subsets)


@formula("din", "din-mean")
def _(net, row):
    item, seen, interest = row.place("item"), row.place("seen"), net.parts[0].inner
    table, known = interest.table.table(), row.fields[item].values
    q, u = table[row.cells[item][0]], torch.zeros(net.size)
    earlier = [row.fields[seen].values[code - 2] for code in row.cells[seen] if code != MISSING]
    for value in earlier:
        h, a = table[2 + known.index(value) if value in known else OTHER], 1
        if interest.weigher:
            first, dice, last = interest.weigher
            s = first.weight @ torch.cat([q, h, q - h, q * h]) + first.bias
            p = normed(dice.norm, s, slice(None)).sigmoid()
            a += last.weight[0] @ (p * s + dice.alpha * (1 - p) * s) + last.bias[0]
        u = u + a * h / len(earlier)
    others = [at for at in range(row.count) if at not in (item, seen)]
    return mlp(net.mlp, q, u, *row.vectors(net.parts[1].inner, others))


def gru(weights, steps, way):
    w, u, b, c = (
        getattr(weights, f"{n}_l0{way}") for n in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    h = torch.zeros(weights.hidden_size)
    for x in steps:
        (xr, xz, xn), (hr, hz, hn) = (w @ x + b).chunk(3), (u @ h + c).chunk(3)
        z = (xz + hz).sigmoid()
        h = (1 - z) * (xn + (xr + hr).sigmoid() * hn).tanh() + z * h
    return h


@formula("deepmood", "deepmood-fm", "deepmood-fc")
def _(net, row):
    def reading(at, table, t):
        field = row.fields[at]
        if t >= field.length:
            return torch.zeros(4 if field.kind == "number" else net.size)
        code = row.cells[at][t]
        return (
            quantile_features(field, code, True) if field.kind == "number" else table.table()[code]
        )

    h = []
    for part, view in zip(net.readers, row.views, strict=True):
        channels = list(zip(view, part.inner.tables, strict=True))
        length = max(len(row.items(at)) for at in view)
        steps = [torch.cat([reading(*one, t) for one in channels]) for t in range(length)]
        h.append(
            torch.cat(
                [gru(part.inner.gru, steps, ""), gru(part.inner.gru, steps[::-1], "_reverse")]
            )
        )
    if row.settings.model == "deepmood-fc":
        return mlp(net.mlp, *h)
    if row.settings.model == "deepmood-fm":
        h = torch.cat(h)
        return sum((u @ h) ** 2 for u in net.factors.weight) + net.readout.weight[0] @ h
    modes = [
        [a, *(state[:, None] * u)]
        for a, u, state in zip(net.constants, net.factors, h, strict=True)
    ]
    return (math.prod(map(sum, modes)) - 1).sum()


@pytest.fixture
def _doubles():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def test_every_challenger_has_a_formula():
    assert FORMULAS.keys() == {name for name in MODELS if MODELS[name].network} - {
        "cell",
        "cell-network",
    }


@pytest.mark.usefixtures("_doubles")
@pytest.mark.parametrize("name", FORMULAS)
@torch.no_grad()
def test_a_network_is_its_formula(visits, name):
    small = {"embedding_size": 3, "hidden": [6, 5]}
    network, trainer, (train, _) = shop.untrained(visits, name, retrain=small)
    network.double()
    for weight in network.parameters():
        if weight.requires_grad or name == "stm":
            weight.normal_(std=0.3)
    codes = first_rows(train, CPU, 200).codes
    network(codes)  # gives the batch norms statistics of their own
    network.eval()
    expected = torch.stack(
        [network.bias + FORMULAS[name](network, Row(trainer, one)) for one in codes[:8]]
    )
    assert expected.std() > 1e-4
    torch.testing.assert_close(network(codes[:8]), expected, rtol=1e-6, atol=1e-6)
