"""The rest of the left column: the loss and the noise, a condition on rows, and how the file is read."""

from functools import partial
from typing import Any

from gradfit.workbench.call import whole_number
from gradfit.workbench.screen.controls import Tag
from gradfit.workbench.screen.fault import Fault
from gradfit.workbench.screen.part import Part, labelled
from gradfit.workbench.screen.stated import Stated
from gradfit.workbench.session import Session
from gradfit.workbench.work import Reading

LOSSES = {
    "squares": "squares",
    "huber": "Huber: some outliers",
    "cauchy": "Cauchy: gross outliers",
    "relative": "relative",
    "poisson": "Poisson: counts",
    "binomial": "binomial: successes",
}
_FORMULA = "s*prediction^p"
_NOISES = {
    "auto": "test it",
    "white": "even, independent",
    "ar1": "correlated (ar1)",
    "scaled": "sigma times a factor",
}
_READINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "decimal": ("decimals", {"automatic": None, "point": ".", "comma": ","}),
    "day_first": ("dates", {"automatic": None, "day first": True, "month first": False}),
    "separator": (
        "separator",
        {"automatic": None, "comma": ",", "semicolon": ";", "tab": "tab", "space": "space", "bar": "|"},
    ),
    "transpose": ("series", {"in columns": False, "in rows": True}),
}


class Settings(Part):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        Tag("h2", text="Noise")
        with labelled("loss"):
            self.loss = self.choice("Loss", self._choose_loss)
        self.trials = Stated(session, "trials", "trials", "one")
        with labelled("noise"):
            self.noise = self.choice("Noise", self.setter("noise"))
        with labelled("SD =") as self.formula_row:
            self.formula = self.field(
                "Formula of the noise", self.setter("noise", lambda text: text.strip() or "auto")
            )
        self.faults = [Fault(session, {("noise", ""): [self.noise, self.formula]})]
        with Tag("details") as self.more:
            Tag("summary", text="Weights, x errors, limits")
            names = {"weights": "weights", "sigma_x": "sigma x", "censored": "limits"}
            self.stated = [Stated(session, name, label, "none") for name, label in names.items()]
            with labelled("matrix"):
                self.picker("Covariance…", "covariance")
            with labelled("") as self.matrix_row:
                self.matrix = Tag("span", "name")
                self.button(
                    "×", partial(self.change, covariance=None), "quiet icon", aria_label="Remove the matrix"
                )
        Tag("h2", text="Rows")
        with labelled("where"):
            self.where = self.field("Condition on rows", self.setter("where"), placeholder="all, or x > 2")
        self.faults.append(Fault(session, {("where", ""): [self.where]}))
        with Tag("details"):
            Tag("summary", text="Reading the file")
            self._add_reading()
        self.picker("Fit another table with it…", "another", "link")

    def _add_reading(self) -> None:
        read_as, self.choices, self.fields = self.session.read_as, {}, {}
        for name, (label, _) in _READINGS.items():
            with labelled(label):
                self.choices[name] = self.choice(label, partial(self._read_by, name))
        with labelled("header"):
            self.fields["header"] = self.field(
                "Row of the header",
                lambda text: read_as(header=whole_number(text, "The header")),
                placeholder="its row, or 0",
            )
        with labelled("missing"):
            self.fields["missing"] = self.field(
                "Value that means missing",
                lambda text: read_as(missing=[word.strip() for word in text.split(";") if word.strip()]),
                placeholder="-99; BLQ",
            )
        with labelled("encoding"):
            self.fields["encoding"] = self.field(
                "Encoding", lambda text: read_as(encoding=text.strip() or None), placeholder="automatic"
            )

    def _read_by(self, name: str, words: str) -> None:
        self.session.read_as(**{name: _READINGS[name][1][words]})

    def _choose_loss(self, loss: str) -> None:
        self.change(loss=loss, trials=self.session.recipe.trials if loss == "binomial" else "")

    def show(self) -> None:
        recipe, dataset = self.session.recipe, self.session.dataset
        self.loss.show(list(LOSSES.items()), recipe.loss)
        self.trials.show(recipe.loss == "binomial")
        self.formula_row.visible = has_formula = recipe.noise not in _NOISES
        self.noise.show(
            [*_NOISES.items(), (recipe.noise if has_formula else _FORMULA, "a formula")], recipe.noise
        )
        self.formula.show(recipe.noise)
        for part in (*self.stated, *self.faults):
            part.show()
        if recipe.weights or recipe.sigma_x or recipe.censored or recipe.covariance:
            self.more.set(open=True)  # what changes the fit is not hidden
        self.matrix_row.visible = bool(recipe.covariance)
        self.matrix.text = recipe.covariance.name if recipe.covariance else ""
        self.where.show(recipe.where)
        if dataset:
            self._show_reading(dataset.reading)

    def _show_reading(self, reading: Reading) -> None:
        for name, choice in self.choices.items():
            values = _READINGS[name][1]
            chosen = next((words for words, value in values.items() if value == getattr(reading, name)), "")
            choice.show([(words, words) for words in values], chosen)
        shown = reading.options | {"missing": "; ".join(reading.missing)}
        for name, field in self.fields.items():
            field.show(str(shown.get(name, "")))
