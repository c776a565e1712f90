"""A control for what has a value in each row, such as sigma: a column, or else a number or a formula."""

from gradfit.workbench.screen.fault import Fault
from gradfit.workbench.screen.part import Part, labelled
from gradfit.workbench.session import Session

_OTHER = "\n"  # no column's name


class Stated(Part):
    """Edits the recipe's field of that `name`. `nothing` is the word for leaving it empty."""

    def __init__(self, session: Session, name: str, label: str, nothing: str) -> None:
        super().__init__(session)
        self.name, self.nothing, self.is_typed = name, nothing, False
        with labelled(label) as self.row:
            self.column = self.choice(label, self._choose)
        with labelled("") as self.typed_row:
            self.typed = self.field(
                f"{label} as a number or formula", self.setter(name), placeholder="0.1, or 0.05*y"
            )
        self.fault = Fault(session, {(name, ""): [self.column, self.typed]})

    def _choose(self, value: str) -> None:
        self.is_typed = value == _OTHER
        self.change(**{self.name: "" if self.is_typed else value})
        if self.is_typed:
            self.typed.run_method("focus")

    def show(self, is_wanted: bool = True) -> None:
        session, text = self.session, getattr(self.session.recipe, self.name)
        columns = session.opened[session.number].numeric[:500] if session.opened else ()
        is_typed = text not in columns if text else self.is_typed
        options = [("", self.nothing), *[(name, name) for name in columns], (_OTHER, "number or formula")]
        self.column.show(options, _OTHER if is_typed else text)
        self.typed.show(text if is_typed else "")
        self.fault.show()
        self.row.visible = is_wanted or bool(text)
        self.typed_row.visible = self.row.visible and is_typed
