from cellpipe.evaluation.gate import Verdict
from cellpipe.evaluation.pair_changes import Change, PairChanges
from cellpipe.records.genome import Genome, Interaction


def genome(*pairs, **stand_ins):
    return Genome([], [Interaction(*pair.split(), 1.0, **stand_ins) for pair in pairs])


def test_the_outcome_lists_pairs_gained_lost_and_changed():
    old = genome("a b product", "c d product", "e f product")
    changes = PairChanges.between(old, genome("b a product", "d c concat_ff", "a g product"))
    assert changes == PairChanges(
        [Change("a", "g", None, "product")],
        [Change("e", "f", "product", None)],
        [Change("d", "c", "product", "concat_ff")],
    )
    assert (
        Verdict("2", "1", pairs=changes)
        .outcome(True)
        .endswith(
            "Pairs gained: 'a × g'. Pairs lost: 'e × f'. Pairs with a new operation: 'd × c'."
        )
    )


def test_a_near_copy_in_a_fields_place_is_no_change():
    old, new = genome("a b product", left_stand_ins=["a2"]), genome("b a2 product")
    assert PairChanges.between(old, new) == PairChanges.between(new, old) == PairChanges()
