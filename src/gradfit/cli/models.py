"""`gradfit models`: the catalogue."""

from gradfit.cli import commands
from gradfit.cli.terminal import say, say_json
from gradfit.formula.catalogue import CATALOGUE, NICKNAMES
from gradfit.formula.naming import named_model

_FAMILIES = {
    "polyN": "a polynomial of degree N: poly2 is a0 + a1*x + a2*x^2",
    "splineN": "a smooth curve through N even knots, such as a background: spline5",
    "NAME[N]": "the sum of N of one model, each with its own parameters: gaussian[3]",
    "poly": "a polynomial whose degree is chosen by cross-validation",
    "auto": "the best of the polynomials and the models of general use",
}


def run_models(command: commands.Models) -> bool:
    formulas = {name: entry.formula for name in CATALOGUE if (entry := named_model(name))}
    nicknames = {name: [other for other, meant in NICKNAMES.items() if meant == name] for name in CATALOGUE}
    if command.json:
        say_json(
            {
                name: {
                    "formula": formulas[name],
                    "about": entry.about,
                    "derived": entry.derived,
                    "also": nicknames[name],
                }
                for name, entry in CATALOGUE.items()
            }
        )
        return True
    width, lines = max(map(len, CATALOGUE)) + 2, []
    for name, entry in CATALOGUE.items():
        extras = [(" (also {})", nicknames[name]), ("; reports {}", list(entry.derived))]
        about = entry.about + "".join(form.format(", ".join(words)) for form, words in extras if words)
        lines += [name.ljust(width) + about, " " * (width + 2) + formulas[name]]
    lines += [name.ljust(width) + about for name, about in _FAMILIES.items()]
    say("\n".join(lines), 'Names add up: gradfit fit spectrum.csv "gaussian[2] + line"')
    return True
