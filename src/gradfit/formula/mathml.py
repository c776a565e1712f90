"""A model's statements as MathML, which browsers typeset. Names are escaped, so they stay text."""

import math
import re
import unicodedata
from html import escape

from gradfit.formula.complex import IMAGINARY
from gradfit.formula.graph import Graph, Node, walk
from gradfit.formula.naming import look_up, named_model
from gradfit.formula.parser import Formula, parse_statements
from gradfit.formula.state_sides import DOSE, RATE
from gradfit.formula.tokens import error_at

_COMPARISON, _SUM, _NEGATIVE, _PRODUCT, _POWER, _ATOM = range(6)
_INFIX = {"add": ("+", _SUM), "sub": ("−", _SUM), "mul": ("·", _PRODUCT)}
_INFIX |= {"less": ("&lt;", _COMPARISON), "less_equal": ("≤", _COMPARISON), "equal": ("=", _COMPARISON)}
_LETTERS = (
    "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi rho sigma tau phi chi psi omega"
)
_GREEK = {
    name: unicodedata.lookup(f"greek small letter {name.replace('lambda', 'lamda')}")
    for name in _LETTERS.split()
}
_INDEXED = re.compile(r"([^\W\d_]+)_?([0-9]+)")
_LONGEST = 100_000  # characters of markup for one statement; past it, nobody could read the result

Piece = tuple[str, int]  # one element, and how tightly it binds


class _AsWritten(Graph):
    """Folds no constants, so that 2*pi stays so."""

    def apply(self, op: str, *operands: Node | float) -> Node:
        return self.unfolded(op, [a if isinstance(a, Node) else self.number(a) for a in operands])


def typeset(model: str, target: str = "y") -> list[str]:
    """A `<math>` element for each statement, with a sum of named models written out, and for each counted model.

    `target` is the left side of a formula that has none.
    """
    entry = named_model(model)
    text = entry.formula if entry and "spline(" not in entry.formula else model
    statements = parse_statements(text, _AsWritten())
    counted = [
        own.text.partition("[")[0] for each in statements for own in each.mentions if own.kind == "counted"
    ]
    lines = [_statement(statement, target) for statement in statements]
    for name in dict.fromkeys(counted):
        if (entry := look_up(name)) and "spline(" not in entry.formula:
            lines.append(_statement(parse_statements(entry.formula, _AsWritten())[0], name))
    return [f'<math displaystyle="true">{line}</math>' for line in lines]


def _statement(statement: Formula, target: str) -> str:
    side, sign = statement.of_state, "="
    if side is None:
        left = _expression(statement.left, statement) if statement.left else _name(target)
    elif side.part == RATE and side.time:
        above, below = "<mi>d</mi>", _name(side.time.text)
        if side.order > 1:
            above, below = (f"<msup>{base}<mn>{side.order}</mn></msup>" for base in (above, below))
        left = f"<mfrac>{_row(above, _name(side.state.text))}{_row('<mi>d</mi>', below)}</mfrac>"
    else:
        left, sign = _name(side.name), "+=" if side.part == DOSE else "="
        left += _bracketed(_expression(statement.since, statement)) if statement.since else ""
    return f"{left}<mo>{sign}</mo>{_expression(statement.right, statement)}"


def _expression(root: Node, statement: Formula) -> str:
    pieces: dict[Node, Piece] = {}
    for node in walk(root):
        pieces[node] = _piece(node, [pieces[arg] for arg in node.args])
        if len(pieces[node][0]) > _LONGEST:
            raise error_at(statement.text, statement.begin, "This is too long to typeset. Split it up.")
    return pieces[root][0]


def _piece(node: Node, args: list[Piece]) -> Piece:
    def operand(k: int, weakest: int) -> str:
        return args[k][0] if args[k][1] >= weakest else _bracketed(args[k][0])

    if node.op == "number":
        return _number(node.value)
    if node.op == "name":
        return _name("j" if node.value == IMAGINARY else node.value), _ATOM
    if node.op == "neg":
        return _row("<mo>−</mo>", operand(0, _PRODUCT)), _NEGATIVE
    if node.op == "div" and node.args[1].value == 1:  # as parallel leaves it
        return args[0]
    if node.op == "div":
        return f"<mfrac>{args[0][0]}{args[1][0]}</mfrac>", _POWER
    if node.op == "pow":
        return f"<msup>{operand(0, _ATOM)}{args[1][0]}</msup>", _POWER
    if node.op == "sqrt":
        return f"<msqrt>{args[0][0]}</msqrt>", _POWER
    if node.op == "abs":
        return _row("<mo>|</mo>", args[0][0], "<mo>|</mo>"), _ATOM
    if node.op == "mul" and node.args[1].value == IMAGINARY:
        return _row("" if node.args[0].value == 1 else args[0][0], args[1][0]), _PRODUCT
    if node.op in _INFIX:
        sign, strength = _INFIX[node.op]
        left = operand(0, min(strength, _NEGATIVE))
        right = operand(1, _SUM if strength == _COMPARISON else _PRODUCT)
        return _row(left, f"<mo>{sign}</mo>", right), strength
    listed = "<mo>,</mo>".join(markup for markup, _ in args)
    return _row(f"<mi>{node.op}</mi>", _bracketed(listed)), _ATOM


def _number(value: float) -> Piece:
    if value in (math.pi, math.e):
        return f"<mi>{'π' if value == math.pi else 'e'}</mi>", _ATOM
    digits, _, exponent = f"{value:.12g}".replace("-", "−").partition("e")
    if exponent:
        power = f"<msup><mn>10</mn><mn>{re.sub('[+]|(?<![0-9])0', '', exponent)}</mn></msup>"
        return _row(f"<mn>{digits}</mn><mo>×</mo>", power), _PRODUCT
    return f"<mn>{digits}</mn>", _ATOM if value >= 0 else _NEGATIVE


def _name(name: str) -> str:
    if indexed := _INDEXED.fullmatch(name):
        return f"<msub>{_name(indexed[1])}<mn>{indexed[2]}</mn></msub>"
    return f"<mi>{escape(_GREEK.get(name, name).replace(chr(39), '′'))}</mi>"


def _row(*elements: str) -> str:
    return f"<mrow>{''.join(elements)}</mrow>"


def _bracketed(markup: str) -> str:
    return _row("<mo>(</mo>", markup, "<mo>)</mo>")
