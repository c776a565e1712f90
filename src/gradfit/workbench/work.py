"""All that a user has set, as plain data that cannot change. Undo keeps old copies, and saving writes one."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

MOST_TABLES, MOST_KEPT = 8, 24

Text = Annotated[str, Field(max_length=100_000)]
Name = Annotated[str, Field(max_length=1_000)]
Names = Annotated[tuple[Name, ...], Field(max_length=2_500)]
Count = Annotated[int, Field(ge=0, lt=2**62)]
Method = Literal["auto", "gd", "sgd", "momentum", "nesterov", "adagrad", "rmsprop", "adam"]


class Frozen(BaseModel):
    """Checked whenever it is made, so a saved file can hold nothing that the screen could not."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def but(self, **changes: Any) -> Self:
        return type(self)(**dict(self) | changes)


class File(Frozen):
    """A file in the store, under the digest of its content. The name is only ever shown or exported."""

    digest: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    name: Name


class Reading(Frozen):
    """The options of `gradfit.read`."""

    sheet: Name | None = None
    table: Count | Literal["all"] | None = None
    header: Count | None = None
    transpose: bool = False
    missing: Names = ()
    encoding: Name | None = None
    separator: Name | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None

    @property
    def options(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)


class Dataset(Frozen):
    """One table with its model. Where x or y is empty, the model says which column it is."""

    file: File
    reading: Reading = Field(default_factory=Reading)
    x: Names = ()
    y: Names = ()
    model: Text = "line"


class Span(Frozen):
    """The range of one column to fit. Each end is a number or a date as typed, or empty."""

    column: Name
    low: Name = ""
    high: Name = ""


class Recipe(Frozen):
    """Everything that decides a fit. Most fields are the arguments of `gradfit.fit`, as typed."""

    datasets: Annotated[tuple[Dataset, ...], Field(max_length=MOST_TABLES)] = ()
    by: Name = ""
    shared: Names = ()
    sigma: Text = ""
    sigma_x: Text = ""
    weights: Text = ""
    trials: Text = ""
    censored: Text = ""
    covariance: File | None = None
    loss: Name = "squares"
    noise: Text = "auto"
    start: dict[Name, float] = {}
    fixed: dict[Name, float] = {}
    bounds: dict[Name, tuple[float | None, float | None]] = {}
    priors: dict[Name, tuple[float, float]] = {}
    where: Text = ""
    span: Span | None = None
    left_out: Annotated[str, Field(pattern="^([0-9]{1,9}(:[0-9]{1,9})?(,|$))*$")] = ""  # as nth takes them
    method: Method = "auto"
    learning_rate: float | None = None
    epochs: Count | None = None
    batch_size: Count | None = None

    def with_dataset(self, number: int, **changes: Any) -> "Recipe":
        datasets = list(self.datasets)
        datasets[number] = datasets[number].but(**changes)
        return self.but(datasets=datasets)

    def unconstrained(self) -> "Recipe":
        return self.but(start={}, fixed={}, bounds={}, priors={}, shared=())

    @property
    def rows(self) -> tuple[Any, ...]:
        """What decides which points are fitted."""
        return [(own.x, own.y) for own in self.datasets], self.by, self.span, self.left_out

    @property
    def files(self) -> list[File]:
        return [*[dataset.file for dataset in self.datasets], *filter(None, [self.covariance])]


class Asked(Frozen):
    """What is asked of a fit. It is apart from the recipe, so that asking fits nothing again."""

    derive: Names = ()
    predict: dict[Name, Name] = {}
    invert: Name = ""


class Kept(Frozen):
    """A fit that was put aside for comparing."""

    name: Name
    recipe: Recipe
    asked: Asked = Field(default_factory=Asked)


class View(Frozen):
    """How the fit is looked at. None leaves a choice to the data."""

    tab: Literal["plot", "table", "groups", "descent", "compare"] = "plot"
    dataset: Count = 0
    group: Name = ""
    tool: Literal["zoom", "lasso", "range"] = "zoom"
    log_x: bool | None = None
    log_y: bool = False
    band: Literal["confidence", "prediction", "none"] = "confidence"
    components: bool | None = None
    windows: dict[Count, tuple[float, float, float, float]] = {}  # the zoom of each panel: x's ends, then y's
    shows_starts: bool = False
    level: Annotated[float, Field(gt=0, lt=1)] = 0.95
    figure_width: Literal["", "85mm", "175mm"] = ""


class Work(Frozen):
    """What undo steps through."""

    recipe: Recipe = Field(default_factory=Recipe)
    asked: Asked = Field(default_factory=Asked)
    kept: Annotated[tuple[Kept, ...], Field(max_length=MOST_KEPT)] = ()

    @property
    def files(self) -> list[File]:
        return [file for recipe in (self.recipe, *[own.recipe for own in self.kept]) for file in recipe.files]
