"""CONTRIBUTING's recipes, carried out as the page words them."""

import ast
import re
from pathlib import Path

HERE = Path(__file__).parent
PAGE = (HERE.parents[1] / "CONTRIBUTING.md").read_text(encoding="utf-8")
CODE = re.compile(r"^```python\n# (\S+\.py)(?:, (in|above) (\w+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
REGISTRATION = re.compile(r"Add `(\w+)` to (the front of )?`(\w+)` in `(\S+)`")


def insert(path, table, above="", entry="", is_first=False):
    """Put code above the assignment to `table`, and an entry into it."""
    source = path.read_bytes()
    starts = [0, *[match.end() for match in re.finditer(b"\n", source)]]
    (statement,) = [s for s in ast.parse(source).body if re.match(rf"{table}(:| =)", ast.unparse(s))]
    if entry:
        literal = next(n for n in ast.walk(statement.value) if isinstance(n, ast.List | ast.Tuple | ast.Dict))
        entry = entry.strip().rstrip(",")
        if is_first:
            place, entry = starts[literal.lineno - 1] + literal.col_offset + 1, f"{entry}, "
        else:
            last = (literal.values if isinstance(literal, ast.Dict) else literal.elts)[-1]
            place, entry = starts[last.end_lineno - 1] + last.end_col_offset, f", {entry}"
        source = source[:place] + entry.encode() + source[place:]
    place = starts[statement.lineno - 1]
    path.write_bytes(source[:place] + above.encode() + source[place:])


def test_each_recipe_works_throughout(package, python):
    imports = {}
    for path, where, table, code in CODE.findall(PAGE):
        if where:
            insert(package / path, table, **{"entry" if where == "in" else "above": code})
        else:
            (package / path).write_text(code, encoding="utf-8")
            module = path.removesuffix(".py").replace("/", ".")
            imports |= {
                name: f"from gradfit.{module} import {name}\n" for name in re.findall(r"class (\w+)", code)
            }
    for name, at_front, table, path in REGISTRATION.findall(PAGE):
        insert(package / path, table, imports.get(name, ""), name, bool(at_front))
    # All in one process, since the changed engine must be compiled.
    done = python("-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", HERE / "after_recipes.py")
    assert done.returncode == 0, done.stdout + done.stderr
