"""A search by score under a survey design: fewer cases, and no arc that only the design makes tempting."""

from dataclasses import replace

from howsure.core.dataset import Dataset
from howsure.learning.design.associations import Associations
from howsure.learning.structure.options import SearchSettings


def screened(associations: Associations, data: Dataset, settings: SearchSettings) -> SearchSettings:
    apart = associations.spurious_arcs(data, settings.score, settings.required)
    return replace(settings, forbidden=(*settings.forbidden, *apart)) if apart else settings


def for_search(data: Dataset, settings: SearchSettings) -> tuple[Dataset, SearchSettings]:
    associations = Associations.of(data)
    return associations.scaled(data), screened(associations, data, settings)
