"""What the registry says about a new run: what to reuse, and whether there is anything to do."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

from cellpipe import settings
from cellpipe.settings import Settings
from cellpipe.values.categories import Category
from cellpipe_components.registry import models, tracking
from cellpipe_components.work.request import Request
from cellpipe_components.work.reuse import Reuse


def from_champion(given: Mapping[str, Any], tracking_uri: str = "") -> tuple[Settings, Reuse]:
    """The champion's settings with `given` on top, and its genome."""
    name = settings.validate(given, {"label": ""}).name
    with tracking.connected(tracking_uri):
        champion = models.load(models.required(name, models.CHAMPION))
    return settings.validate(given, champion.settings | {"name": name}), reuse_of(champion)


def reuse_of(champion: models.RegisteredModel) -> Reuse:
    of_values = {
        name: one.of if isinstance(one, Category) else one
        for name, one in champion.predictor.inputs.notations.items()
    }
    return Reuse(
        genome=champion.genome,
        categorical=[field.name for field in champion.baseline.fields if field.kind == "category"],
        identity=champion.baseline.summary.identity.columns,
        is_split_by_fields=champion.baseline.summary.is_split_by_fields,
        named=named_columns(settings.validate(champion.settings)),
        notations={name: one for name, one in of_values.items() if one},
        transforms=[field.transform for field in champion.baseline.fields if field.transform],
        relations=champion.predictor.inputs.relations,
    )


def named_columns(its: Settings) -> list[str]:
    """Those that a champion's settings name, apart from the ones that split the rows."""
    in_views = chain(*its.views.values())
    return sorted(
        {
            *its.drop,
            *its.protected,
            *its.categorical,
            *its.columns,
            *its.forced,
            *its.input.lists,
            *in_views,
            *filter(None, [its.segment]),
        }
    )


def unchanged(request: Request, tracking_uri: str = "") -> str:
    """Why there is nothing to do, or "". A retrained version does not stand in for a search."""
    with tracking.connected(tracking_uri):
        for version in models.tagged(request.settings.name, models.RECIPE, request.recipe):
            if request.reuse or models.SEARCHED in version.tags:
                is_refused = version.tags.get(models.VERDICT) == models.REFUSED
                fate = f" The gate refused it: {version.tags[models.REASON]}." if is_refused else ""
                return f"Nothing to do: {models.uri(version)} has the same data and settings.{fate}"
    return ""
