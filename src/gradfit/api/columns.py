"""Small tables as lines of text, and the labels in them."""

from collections.abc import Sequence

from gradfit.descent.methods import Descent


def aligned(rows: Sequence[Sequence[str]], left: int = 0) -> str:
    """The first `left` columns are flush left, and the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    padded = [
        [
            cell.ljust(width) if k < left else cell.rjust(width)
            for k, (cell, width) in enumerate(zip(row, widths))
        ]
        for row in rows
    ]
    return "\n".join("  ".join(row).rstrip() for row in padded)


def method_label(method: Descent | None) -> str:
    if method is None:
        return "auto"
    return method.name.lower() + (f" {method.learning_rate:g}" if method.learning_rate else "")
