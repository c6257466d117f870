"""Alternatives on Adult, against fairlearn's reductions: python benchmarks/fairness.py

No model reads sex. One alternative is also trained in full from its flags, as three kinds of model.
"""

import shlex

import numpy as np
import pandas as pd
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from lightgbm import LGBMClassifier

import fair_tables
import whole_run
from markdown_tables import line, table

BOUNDS = 0.09, 0.07, 0.05, 0.03, 0.01
TOLD = "protected=sex", "adverse=low"


def reductions(sides: dict[str, pd.DataFrame]) -> list[tuple[float, float, float]]:
    """For each bound: (impact ratio, accuracy, share accepted), as its random answers average."""
    every = pd.concat(sides, names=["side"]).drop(columns=["sex", "income"])
    every = every.astype(dict.fromkeys(every.select_dtypes(exclude="number"), "category"))
    train, test, points = sides["train"], sides["test"], []
    trees = LGBMClassifier(n_estimators=200, learning_rate=0.05, verbose=-1)
    for bound in BOUNDS:
        peer = ExponentiatedGradient(trees, DemographicParity(difference_bound=bound))
        peer.fit(every.loc["train"], train.income, sensitive_features=train.sex)
        mixed = zip(peer.predictors_, peer.weights_.sort_index(), strict=True)
        chances = sum(weight * one.predict(every.loc["test"]) for one, weight in mixed if weight)
        rates = pd.Series(chances, test.index).groupby(test.sex).mean()
        accuracy = np.where(test.income, chances, 1 - chances).mean()
        points.append((rates.min() / rates.max(), accuracy, chances.mean()))
    return points


def accuracy_at(ratio: float, found: dict) -> float:
    """Between two models, as a mixture of their answers would be. The reductions' are mixtures."""
    figures = [one["test"] for one in (found["baseline"], *found["alternatives"])]
    points = sorted((one["impact_ratio"], one["accuracy"]) for one in figures)
    # The mixture need not use a model that a fairer one beats.
    points = [one for at, one in enumerate(points) if one[1] >= max(a for _, a in points[at:])]
    return float(np.interp(ratio, *zip(*points, strict=True), right=np.nan))


def in_full(sides: dict[str, pd.DataFrame], model: str, flags: str) -> dict:
    words = iter(shlex.split(flags))
    told = [f"drop={next(words)}" if word == "--drop" else next(words) for word in words]
    told += [*TOLD, f"model={model}", "fairness.search=false"]
    figures = whole_run.run(sides, "income", 0, told).figures
    found = figures["fairness"]["sex"]
    wrong = sum(
        one["rows"] * share * one[name]
        for one in found["groups"]
        for share, name in (
            (one["mean_label"], "goods_refused"),
            (1 - one["mean_label"], "bads_accepted"),
        )
    )
    scores, labels = (
        sum(one["rows"] * one[name] for one in found["groups"])
        for name in ("mean_score", "mean_label")
    )
    found["mean score over mean label"] = scores / labels
    return found | {"auc": figures["test"]["auc"], "accuracy": 1 - wrong / figures["rows"]["test"]}


def main() -> None:
    sides, names = fair_tables.adult(), ("impact_ratio", "auc", "accuracy")
    found = whole_run.run(sides, "income", 0, [*TOLD, "model=trees"]).figures["fairness"]["sex"]
    print("Proxies:", *(f"{one['field']} {one['share']:.0%};" for one in found["proxies"][:4]))
    ours = f"Alternatives, accepting {found['accepted']:.0%}"
    table("Test accuracy", "Impact ratio", "Accepted by fairlearn", "fairlearn", ours)
    for ratio, accuracy, share in reductions(sides):
        line(f"{ratio:.3f}", f"{share:.1%}", f"{accuracy:.4f}", f"{accuracy_at(ratio, found):.4f}")
    chosen = min(found["alternatives"], key=lambda one: abs(one["valid"]["impact_ratio"] - 0.8))
    table(chosen["flags"], "Model", *names, level := "mean score over mean label")
    line("Quick trees", *(f"{chosen['test'][name]:.4f}" for name in names), "")
    for model in ("trees", "scorecard", "cell"):
        figures = in_full(sides, model, chosen["flags"])
        line(model, *(f"{figures[name]:.4f}" for name in (*names, level)))


if __name__ == "__main__":
    main()
