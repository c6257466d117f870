"""The searches and the trainer, on tables whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from cellpipe import settings, synthetic
from cellpipe.evaluation import metrics
from cellpipe.networks.cell import Cell
from cellpipe.preparation.rows import Rows, Side
from cellpipe.records.genome import SUM, Genome, Interaction, MainEffect
from cellpipe.search import screen, stages
from cellpipe.training import trainer
from cellpipe_components.steps import preparation
from helpers import QUICK, clients, predictions, prepare, saved
from planted import planted, poly2

MULTIPLICATIVE = {"product", "product_ff"}


def settings_of(*assignments):
    return settings.load("", assignments, label="y")


def encoded(folder, frame):
    return preparation.encoded_table(prepare(folder, saved(frame, folder / "t.parquet")))


def sides(table, fields=None):
    fields = fields or table.fields
    return table.side("train", fields), table.side("valid", fields), fields


def searched(table, *assignments):
    dna, _ = stages.search_dna(*sides(table), settings_of(*assignments))
    return stages.search_genome(*sides(table), dna, settings_of(*assignments))[0]


def figures(table, genome, *assignments):
    train, valid, fields = sides(table, table.named(genome.inputs))
    torch.manual_seed(0)
    options = settings_of("device=cpu", *assignments)
    model, _ = trainer.Trainer(fields, options).train(Cell(fields, genome, options), train, valid)
    return metrics.figures(*trainer.score(model, table.side("test", fields), torch.device("cpu")))


def products(pairs):
    return {frozenset([p.left, p.right]) for p in pairs if p.operation in MULTIPLICATIVE}


@pytest.fixture(scope="module")
def truth():
    return planted(100_000, 14, seed=11)


@pytest.fixture(scope="module")
def table(truth, tmp_path_factory):
    return encoded(tmp_path_factory.mktemp("planted"), truth.frame)


@pytest.fixture(scope="module")
def dna(table):
    return stages.search_dna(*sides(table), settings_of())[0]


@pytest.fixture(scope="module")
def sums(dna):
    """DNA search's result, but with the wrong operation for every pair, and no candidates."""
    dna = {name: tensor for name, tensor in dna.items() if not name.startswith("candidates")}
    return dna | {"fitness": torch.zeros_like(dna["fitness"]).index_fill(1, torch.tensor(SUM), 9)}


@pytest.fixture(scope="module")
def genome(table, dna):
    return stages.search_genome(*sides(table), dna, settings_of())[0]


def test_planted_pairs_are_kept_as_products_with_clear_evidence(truth, genome):
    clear = [pair for pair in genome.interactions if pair.evidence > 2 * pair.evidence_error]
    assert {frozenset([pair.left, pair.right]) for pair in clear} == truth.pairs
    # concat_ff can imitate a product, and wins about one true pair in twenty.
    assert len(products(clear)) >= 4
    assert len(genome.interactions) == 5
    assert {pair.stability for pair in clear} == {1}
    assert max(pair.q_value for pair in clear) < 1e-4


@pytest.mark.heavy
def test_validation_rows_measure_the_evidence_and_choose_nothing(table, genome):
    """With their labels shuffled, the same pairs are chosen, and none is confirmed."""
    train, valid, fields = sides(table)
    codes, labels, *_ = valid.first(valid.rows)
    shuffled = train, Side.of(Rows(codes, np.random.default_rng(0).permutation(labels))), fields
    dna, _ = stages.search_dna(*shuffled, settings_of())
    pairs = stages.search_genome(*shuffled, dna, settings_of())[0].interactions

    def choices(pairs):
        return [(p.left, p.right, p.operation, p.relevance, p.stability) for p in pairs]

    assert choices(pairs) == choices(genome.interactions)
    assert max(pair.evidence for pair in pairs) < 0
    assert min(pair.q_value for pair in pairs) > 0.1


def test_a_pair_names_the_near_copies_of_its_fields(tmp_path):
    truth, random = planted(15_000, 12, seed=14), np.random.default_rng(0)
    name = next(n for n in sorted(set().union(*truth.pairs)) if truth.frame[n].dtype == float)
    frame = truth.frame.assign(copy=truth.frame[name] + 0.3 * random.normal(size=15_000))
    work = prepare(tmp_path, saved(frame, tmp_path / "t.parquet"), *QUICK, last="genome")
    pairs = Genome.read(work.path("genome", "genome.json")).interactions
    named = {(p.left, *p.left_stand_ins) for p in pairs} | {
        (p.right, *p.right_stand_ins) for p in pairs
    }
    assert {names for names in named if "copy" in names or len(names) > 1} == {(name, "copy")}


def test_a_sum_has_no_evidence_however_relevant_it_is(table, sums):
    unfiltered = settings_of("genome.mutate_chance=0")
    pairs = stages.search_genome(*sides(table), sums, unfiltered)[0].interactions
    assert pairs[0].relevance > 0.1
    assert [pair.evidence for pair in pairs] == pytest.approx([0] * len(pairs), abs=1e-6)


def test_mutation_recovers_planted_pairs_that_began_as_sums(truth, table, sums):
    weak = sums | {"pair_weight": torch.zeros_like(sums["pair_weight"])}

    def recovered(*assignments):
        options = settings_of("genome.min_evidence=1", *assignments)
        genome, _ = stages.search_genome(*sides(table), weak, options)
        return products(genome.interactions) & truth.pairs

    assert not recovered("genome.mutate_chance=0")
    assert len(recovered()) >= 3


def test_the_cap_on_pairs_keeps_the_most_relevant(table, dna, genome):
    capped, _ = stages.search_genome(*sides(table), dna, settings_of("genome.max_pairs=2"))
    assert [replace(pair, q_value=0) for pair in capped.interactions] == [
        replace(pair, q_value=0) for pair in genome.interactions[:2]
    ]


@pytest.mark.heavy
def test_one_seed_gives_one_genome_and_every_seed_the_same_pairs(table):
    first, again, other = (searched(table, "effort=0.2", f"seed={seed}") for seed in (1, 1, 2))
    assert first == again != other
    assert {(p.left, p.right) for p in first.interactions} == {
        (p.left, p.right) for p in other.interactions
    }


def test_without_both_searches_every_pair_stays_with_an_operation_at_random(table):
    genome = searched(table, "dna.enabled=false", "genome.enabled=false", "genome.max_pairs=null")
    assert (len(genome.fields), len(genome.interactions)) == (14, 91)
    assert {term.relevance for term in [*genome.fields, *genome.interactions]} == {1}
    _, counts = np.unique([pair.operation for pair in genome.interactions], return_counts=True)
    assert counts.tolist() == pytest.approx([91 / 4] * 4, abs=13)


def test_main_effects_alone_leave_no_pair(tmp_path):
    frame = planted(40_000, 16, seed=12, weights=np.array([])).frame
    assert searched(encoded(tmp_path, frame)).interactions == []


def test_shuffled_labels_leave_no_pair_and_a_model_that_gives_the_base_rate(tmp_path):
    frame = clients(20_000)
    data = saved(frame.assign(y=np.random.default_rng(0).permutation(frame.y)), tmp_path / "t.csv")
    work = prepare(tmp_path, data, last="export")
    assert Genome.read(work.path("genome", "genome.json")).interactions == []
    scores = predictions(work.path("export"), data, tmp_path)
    assert scores.mean() == pytest.approx(frame.y.mean(), abs=0.02)
    assert scores.std() < 0.05


@pytest.mark.parametrize(
    "assignments",
    [
        ["genome.enabled=false", "dna.enabled=false"],
        ["preset=paper", "dna.batch=256"],
        ["genome.sparsity=1000"],
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("last", ["export", pytest.param("evaluate", marks=pytest.mark.heavy)])
def test_other_searches_export_a_working_model(assignments, last, tmp_path):
    frame = clients()
    data = saved(frame, tmp_path / "t.csv")
    model = prepare(tmp_path, data, *QUICK, *assignments, last=last).path("export")
    assert metrics.figures(predictions(model, data, tmp_path), frame.y)["auc"] > 0.6


@pytest.mark.heavy
def test_a_genome_of_pairs_alone_trains_as_well_in_bf16(truth, table):
    genome = Genome(
        [], [Interaction(*sorted(p), "product", 1) for p in sorted(truth.pairs, key=min)]
    )
    full, half = (figures(table, genome, "effort=0.25", f"retrain.bf16={on}") for on in (0, 1))
    assert full["auc"] > 0.75
    assert half != full
    assert half == pytest.approx(full, abs=0.003)


def test_one_row_above_the_batch_and_batches_of_one_class_train(tmp_path):
    frame = clients(6000)
    table = encoded(tmp_path, frame.assign(y=frame.y * (frame.age > 72)))
    genome, rows = Genome([MainEffect("age", 1)], []), table.split.rows("train")
    for batch in (rows - 1, 4):
        steps = ["dna.steps=20", "genome.steps=20", f"dna.batch={batch}", f"genome.batch={batch}"]
        assert "age" in searched(table, *steps).inputs
        assert figures(table, genome, f"retrain.batch={batch}", "retrain.steps=100")["auc"] > 0.9


def test_screening_keeps_pair_only_fields_and_neither_near_copies_nor_noise_ids(tmp_path):
    truth, random = planted(30_000, 60, seed=13), np.random.default_rng(0)
    strong = random.normal(size=30_000)
    frame = truth.frame.assign(
        y=(random.logistic(truth.logit + 1.5 * strong) > 0).astype(int),
        **{f"copy{n}": strong + 0.1 * random.normal(size=30_000) for n in range(20)},
        **{
            f"id{n}": np.char.add("k", random.integers(3000, size=30_000).astype(str)) for n in "ab"
        },
    )
    table = encoded(tmp_path, frame)
    kept, _ = screen.screen(sides(table)[0], table.fields, settings_of("screen.keep=16"))
    assert len(kept) == 16
    assert set(kept) >= set().union(*truth.pairs)
    assert [name[:2] for name in kept if name[0] != "f"] == ["co"]


@pytest.mark.heavy
def test_the_funnel_on_the_synthetic_bank_table(tmp_path):
    synthetic.write(f"{tmp_path}/data", 50_000)
    table = preparation.encoded_table(prepare(tmp_path, tmp_path / "data", label=synthetic.LABEL))
    kept, _ = screen.screen(sides(table)[0], table.fields, settings_of())
    assert (len(table.fields), len(kept)) == (600, 36)
    assert set(kept) >= set(synthetic.PLANTED)
    assert not set(kept) & set(synthetic.NOISE_IDS)


@pytest.mark.heavy
@pytest.mark.parametrize("switched", [False, True])
def test_the_papers_synthetic_experiment(switched, tmp_path):
    """Sums cannot be told from main effects, so of them only the fields are asserted."""
    truth = poly2(200_000, seed=0, switched=switched)
    table = encoded(tmp_path, truth.frame)
    genome = searched(table)
    assert products(genome.interactions[:2]) == truth.pairs
    assert set(genome.inputs) >= ({"f2", "f4", "f5"} if switched else {"f0", "f1", "f2", "f3"})
    assert figures(table, genome)["auc"] >= 0.992
