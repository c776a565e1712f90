"""`gradfit gradient`, `minimize` and `taylor`."""

from typing import Any

from gradfit.calculus.public import directional_derivative, gradient, minimize, taylor
from gradfit.calculus.results import Minimum, animate_minima, plot_minima
from gradfit.cli import commands, values
from gradfit.cli.files import check_outputs
from gradfit.cli.summaries import comparison
from gradfit.cli.terminal import notes_json, say, say_json
from gradfit.descent.methods import method_label
from gradfit.errors import GOOD_ENDINGS, InputError
from gradfit.formula.function import Function


def _numbers(texts: list[str] | None, option: str, function: Function) -> dict[str, float] | None:
    """A formula of one variable needs no name before the number."""
    if texts and len(values.items(texts)) == 1 == len(function.names) and "=" not in texts[0]:
        return {function.names[0]: values.number(texts[0], option)}
    return values.named(texts, option, values.number)


def run_gradient(command: commands.Gradient) -> bool:
    function = Function(command.formula.strip())
    at, direction = (
        _numbers(command.at, "--at", function),
        _numbers(command.direction, "--direction", function),
    )
    if not function.names:
        raise InputError("The formula has no variable, so it has no partial derivatives. Write it in x.")
    if at is None:
        values.refuse(command, ["direction"], "needs a point to start from. Add --at.")
    check_outputs(command)
    slopes = gradient(function.text, at) if at else {}
    try:
        formulas = gradient(function.text)
    except InputError:
        if at is None:
            raise
        formulas = {}  # too long to show, but their values are not
    document: dict[str, Any] = {"formulas": formulas}
    lines = []
    for name in function.names:
        sides = [f"∂f/∂{name}", formulas.get(name), f"{slopes[name]:.10g}" if at else None]
        lines.append(" = ".join(dict.fromkeys(filter(None, sides))))
    heading, point, along = f"f = {function.text}", None, ""
    if at:
        point = function.point(at, "--at")
        document |= {"at": at, "value": float(function.value(point)), "gradient": slopes}
        heading += f" = {document['value']:.10g} at {function.place(point)}"
    if at and direction:
        document["directional_derivative"] = slope = directional_derivative(function.text, at, direction)
        along = f"slope along ({function.place(function.point(direction, '--direction', 0.0))}): {slope:.10g}"
    if command.plot:
        from gradfit.pictures.functions import plot_function

        plot_function(
            function.names,
            function.value,
            function.gradient,
            at=point,
            title=function.text,
            path=command.plot,
        )
    if command.json:
        say_json(document)
    else:
        say(heading, "\n".join(lines), along)
    return True


def run_minimize(command: commands.Minimize) -> bool:
    function, methods = Function(command.formula.strip()), values.methods(command)
    start, bounds = (
        _numbers(command.start, "--start", function),
        values.named(command.bounds, "--bounds", values.span),
    )
    check_outputs(command)
    minima = [minimize(function.text, start, method=method or "auto", bounds=bounds) for method in methods]
    best = min(minima, key=lambda minimum: (minimum.status not in GOOD_ENDINGS, minimum.value))
    if not command.json:
        say(best, comparison(minima, "value") if len(minima) > 1 else "")
    for draw, path in ((plot_minima, command.plot), (animate_minima, command.animate)):
        if path:
            draw(minima, path)
    if command.json:
        runs = {"runs": [_minimum_json(minimum) for minimum in minima]} if len(minima) > 1 else {}
        say_json(_minimum_json(best) | runs)
    return all(minimum.status in GOOD_ENDINGS for minimum in minima)


def _minimum_json(minimum: Minimum) -> dict[str, Any]:
    return {
        **{name: getattr(minimum, name) for name in ("params", "value", "gradient", "converged", "status")},
        **notes_json(minimum.notes),
        "method": method_label(minimum.method),
        "steps": minimum.history[-1].step,
    }


def run_taylor(command: commands.Taylor) -> bool:
    function = Function(command.formula.strip())
    at = values.named([command.at], "--at", values.number) if "=" in command.at else None
    check_outputs(command)
    series = taylor(function.text, at or values.number(command.at, "--at"), command.order)
    if command.plot:
        series.plot(command.plot)
    if command.json:
        facts = {name: getattr(series, name) for name in ("variable", "at", "order", "coefficients")}
        say_json(facts | {"polynomial": str(series)})
    else:
        say(f"{function.text} ≈ {series}")
    return True
