"""Asking the library for the fit that a recipe describes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

import gradfit
from gradfit.errors import InputError
from gradfit.formula.tokens import quote
from gradfit.workbench import call
from gradfit.workbench.left_out import as_list
from gradfit.workbench.remedies import remedied, without_parameters
from gradfit.workbench.slips import in_small_letters
from gradfit.workbench.store import Opened, Store
from gradfit.workbench.work import Reading, Recipe


@dataclass(frozen=True, eq=False)
class Solved:
    """A `Fit`, or with groups a `Fits`, for the recipe that was `asked`. `recipe` leaves nothing to guess."""

    asked: Recipe
    recipe: Recipe
    opened: Sequence[Opened]
    result: Any
    arguments: dict[str, Any]
    _fits: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def groups(self) -> dict[str, Any]:
        """By its label as text, the key of each group that has a fit."""
        if not self.recipe.by:
            return {}
        has_fit = ~np.isin(self.result.status, ("too_few_rows", "bad_data"))
        return {str(key): key for key, wanted in zip(self.result.keys, has_fit) if wanted}

    def label(self, wanted: str) -> str:
        """The group that is looked at: the one wanted, or else the first."""
        return wanted if wanted in self.groups else next(iter(self.groups), "")

    def fit(self, group: str = "") -> Any:
        label = self.label(group)
        if label not in self._fits:
            self._fits[label] = self.result[self.groups[label]] if self.groups else self.result
        return self._fits[label]

    def rows_of(self, label: str) -> np.ndarray:
        """Which of the table's rows belong to that group."""
        return np.asarray(self._labels == self._keys[label])

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Of every group in the table, with or without a fit, so that each keeps its colour."""
        return {label: k for k, label in enumerate(self._keys)} if self.recipe.by else {}

    @cached_property
    def _keys(self) -> dict[str, Any]:
        labels = self._labels
        heads = labels[np.r_[True, labels[1:] != labels[:-1]]]  # rows mostly come in runs
        keys = dict.fromkeys(heads[heads == heads].tolist())  # NaN is no label
        return {str(key): key for key in keys if key is not None} | self.groups

    @cached_property
    def _labels(self) -> np.ndarray:
        return self.opened[0].table.labels(self.recipe.by)

    def alone(self, group: str) -> Any:
        """A fit with a descent of its own, which one of many curves lacks."""
        if not self.groups:
            return self.result
        # Naming the column tells differential equations that the other rows' doses are not this group's.
        fit, column = self.fit(group), quote(self.recipe.by)
        chosen = f"nth({as_list(self.rows_of(self.label(group)))}) and {column} == {column}"
        arguments = {name: value for name, value in self.arguments.items() if name not in ("by", "shared")}
        arguments["where"] = f"({arguments['where']}) and {chosen}" if "where" in arguments else chosen
        arguments["fixed"] = self.recipe.fixed | {name: fit.params[name] for name in self.recipe.shared}
        return gradfit.fit(**arguments)


def open_all(store: Store, recipe: Recipe) -> list[Opened]:
    return [store.open(dataset.file, dataset.reading) for dataset in recipe.datasets]


def solve(store: Store, recipe: Recipe) -> Solved:
    """Columns that the model leaves open are guessed, and what was said of former parameters is passed over."""
    asked, opened = recipe, open_all(store, recipe)
    for number, own in enumerate(opened):
        if own.table is None and own.question:
            raise own.question
        model = in_small_letters(recipe.datasets[number].model, own.names)
        recipe = recipe.with_dataset(number, reading=own.reading, model=model)
    while True:
        arguments = _arguments(store, recipe, opened)
        try:
            result = (gradfit.fit_many if recipe.by else gradfit.fit)(**arguments)
        except InputError as error:
            if (mended := _mended(recipe, error)) == recipe:
                raise
            recipe = mended
        else:
            break
    solved = Solved(asked, recipe, opened, result, arguments)
    if recipe.by and not solved.groups:
        raise InputError(f"No group of {recipe.by} has enough rows for this model. Choose another column.")
    return solved


def _mended(recipe: Recipe, error: InputError) -> Recipe:
    changes = next(iter(error.remedies.values()), {})
    if error.code == "columns":
        return remedied(recipe, changes, error.table)
    return without_parameters(recipe, changes) if error.code == "no_parameter" else recipe


def _arguments(store: Store, recipe: Recipe, opened: Sequence[Opened]) -> dict[str, Any]:
    if not all(dataset.model.strip() for dataset in recipe.datasets):
        raise InputError("The model is empty. Write a formula, or pick one from the gallery.")
    if recipe.by and len(opened) > 1:
        raise InputError("Groups need a single table. Remove the others, or choose no group.")
    tables = [own.table for own in opened]
    arguments = call.options(recipe, [name for own in opened for name in own.names])
    if recipe.covariance:
        if "sigma" in arguments:
            raise InputError("A covariance matrix says what sigma does. Remove one of them.")
        arguments["sigma"] = _matrix(store.open(recipe.covariance, Reading()), recipe.covariance.name)
    data = tables if len(tables) > 1 else tables[0]
    return arguments | {"model": call.models(recipe), "data": data, "method": call.method(recipe)}


def _matrix(opened: Opened, name: str) -> np.ndarray:
    if opened.question:
        raise opened.question
    if not opened.size == len(opened.numeric) > 1:
        raise InputError(f"{name} is not a square table of numbers. Give a row and a column for each y.")
    return np.column_stack([opened.table[column] for column in opened.numeric])
