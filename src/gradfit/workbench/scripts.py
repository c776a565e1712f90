"""The Python and the command that give the very same fit. Users' text is quoted by `repr` and `shlex`."""

import shlex
from typing import Any

from gradfit.errors import GOOD_ENDINGS, InputError
from gradfit.formula.tokens import quote
from gradfit.workbench import call
from gradfit.workbench.answers import is_above_minimum
from gradfit.workbench.solving import Solved
from gradfit.workbench.work import File, Reading, Recipe

CONDITION_FILE = "where.txt"
_LONGEST_CONDITION = 4_000  # characters; a command line holds only so many


def long_condition(recipe: Recipe) -> str:
    """The condition, if it is too long to stand in the code and so goes into a file."""
    condition = call.condition(recipe)
    return condition if len(condition) > _LONGEST_CONDITION else ""


def file_names(recipe: Recipe) -> dict[File, str]:
    """What the code calls each file. Two of one name are told apart, and none can pass for an option."""
    names: dict[File, str] = {}
    for file in dict.fromkeys(recipe.files):
        name = f"{len(names) + 1}-{file.name}" if file.name in names.values() else file.name
        names[file] = f"./{name}" if name.startswith(("-", "~")) else name
    return names


def python(solved: Solved, derive: tuple[str, ...] = (), level: float = 0.95) -> str:
    recipe, names = solved.recipe, file_names(solved.recipe)
    arguments = {name: repr(value) for name, value in _options(solved).items()}
    imports, lines = ["import gradfit"], []
    tables = [f"table{k + 1}" for k in range(len(recipe.datasets))] if len(recipe.datasets) > 1 else ["table"]
    for table, dataset in zip(tables, recipe.datasets):
        lines.append(f"{table} = gradfit.read({_listed(dataset.reading.options, names[dataset.file])})")
    if recipe.covariance:
        imports.insert(0, "import numpy as np")
        lines.append(f"matrix = gradfit.read({names[recipe.covariance]!r})")
        arguments["sigma"] = "np.column_stack([matrix[name] for name in matrix.numeric_names()])"
    if long_condition(recipe):
        imports.insert(0, "from pathlib import Path")
        arguments["where"] = f"Path({CONDITION_FILE!r}).read_text('utf-8')"
    if recipe.method != "auto":
        arguments["method"] = f"gradfit.{call.METHODS[recipe.method]}({_listed(call.settings(recipe))})"
    result, function = ("fits", "fit_many") if recipe.by else ("fit", "fit")
    lines += [f"{result} = gradfit.{function}(", f"    {call.models(recipe)!r},"]
    lines.append(f"    data={tables[0] if len(tables) == 1 else '[' + ', '.join(tables) + ']'},")
    lines += [*[f"    {name}={value}," for name, value in arguments.items()], ")"]
    return "\n".join([*imports, "", *lines, *_printing(solved, derive, level), ""])


def _printing(solved: Solved, derive: tuple[str, ...], level: float) -> list[str]:
    """The lines that print the report, the user's quantities and the intervals."""
    fit, interval = solved.fit(), f"{100 * level:g}% interval {{low:.6g}} to {{high:.6g}}"
    names = [name for name in dict.fromkeys([*fit.params, *fit.derived, *derive]) if name not in fit.fixed]
    if solved.groups:
        lines = [f"print(fits.text({list(derive)!r}))" if derive else "print(fits)"]
        loop = [
            f"    for label, low, high in zip(fits.labels, *fits.interval(name, {level!r})):",
            f'        print(f"{{name}} of {{label}}: {interval}")',
        ]
    else:
        lines = ["print(fit)"]
        if derive:
            lines += [f"for name in {list(derive)!r}:", "    value, error = fit.derive(name)"]
            lines.append('    print(f"{name} = {value:.6g} ± {error:.2g}")')
        loop = [f"    low, high = fit.interval(name, {level!r})", f'    print(f"{{name}}: {interval}")']
    return [*lines, f"for name in {names!r}:", *loop] if _has_intervals(solved) else lines


def _has_intervals(solved: Solved) -> bool:
    fit = solved.fit()
    return fit.status in GOOD_ENDINGS and fit.dof > 0 and not is_above_minimum(fit)


def command(solved: Solved, derive: tuple[str, ...] = (), level: float = 0.95) -> str:
    """For a POSIX shell."""
    recipe, names = solved.recipe, file_names(solved.recipe)
    if len({dataset.reading for dataset in recipe.datasets}) > 1:
        raise InputError(
            "The command reads all tables with the same options, and these differ. Use the Python."
        )
    words = ["gradfit", "fit"]
    for dataset in recipe.datasets:
        words += [names[dataset.file], _as_model(dataset.model.strip())]
    flags = _reading_flags(recipe.datasets[0].reading) + _column_flags(recipe)
    for name, value in _options(solved).items():
        if name == "where" and long_condition(recipe):
            flags.append(["--where", CONDITION_FILE])
        elif name not in ("x", "y"):
            flags += [[_flag(name), text] for text in _texts(value)]
    if recipe.covariance:
        flags.append(["--covariance", names[recipe.covariance]])
    if recipe.method != "auto":
        settings = {"method": recipe.method} | call.settings(recipe)
        flags += [[_flag(name), str(value)] for name, value in settings.items()]
    flags += [["--derive", expression] for expression in derive]
    flags += [["--intervals", "--level", repr(level)]] * _has_intervals(solved)
    return " \\\n    ".join(map(shlex.join, [words, *flags])) + "\n"


def _options(solved: Solved) -> dict[str, Any]:
    return call.options(solved.recipe, [name for own in solved.opened for name in own.names])


def _listed(options: dict[str, Any], *first: str) -> str:
    return ", ".join([*map(repr, first), *[f"{name}={value!r}" for name, value in options.items()]])


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _as_model(text: str) -> str:
    """A space keeps a formula from passing for an option, or for a file's name."""
    return " " * text.startswith("--") + text + " " * text.lower().endswith(".txt")


def _reading_flags(reading: Reading) -> list[list[str]]:
    switches = {("transpose", True): "--transpose", ("day_first", True): "--day-first"}
    switches["day_first", False] = "--month-first"
    return [
        [switches[name, value]] if isinstance(value, bool) else [_flag(name), str(value)]
        for name, given in reading.options.items()
        for value in (given if isinstance(given, tuple) else [given])
    ]


def _column_flags(recipe: Recipe) -> list[list[str]]:
    flags = []
    for axis in ("x", "y"):
        chosen = [getattr(dataset, axis) for dataset in recipe.datasets]
        if len(chosen) > 1 and any(chosen) and any(len(own) != 1 for own in chosen):
            raise InputError(
                f"The command takes one {axis} for every table, or none. Choose so, or use the Python."
            )
        flags += [[_flag(axis), name] for own in chosen for name in own]
    return flags


def _texts(value: Any) -> list[str]:
    """An option's value, or each of its entries."""
    if isinstance(value, dict):
        return [f"{quote(name)}={_texts(own)[0]}" for name, own in value.items()]
    if isinstance(value, tuple):
        return [":".join("" if end is None else repr(end) for end in value)]
    return list(map(quote, value)) if isinstance(value, list) else [str(value)]
