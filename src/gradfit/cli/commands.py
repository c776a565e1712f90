"""What each subcommand accepts. Typer builds one of these classes from the arguments."""

from dataclasses import dataclass
from typing import Annotated, Literal

from typer import Argument, Option

Text = str | None
Texts = list[str] | None
Formula = Annotated[str, Argument(metavar="FORMULA", help='In quotes, such as "x^2 + y^2".')]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Level = Annotated[float | None, Option(metavar="P", help="Confidence level; 0.95 if not given.")]
Start = Annotated[Texts, Option(metavar="a=1,b=2", help="Initial guesses; optional. A name may end in *.")]
Bounds = Annotated[Texts, Option(metavar="a=LOW:HIGH", help="Bounds; leave a side out to keep it open.")]
Plot = Annotated[Text, Option(metavar="FILE", help="Write a picture: PNG, SVG or PDF.")]
PartNames = Annotated[
    Texts, Option(metavar="NAME", help="Use only this output, definition or component of the model.")
]
Animate = Annotated[Text, Option(metavar="FILE", help="Write the descent as a GIF or an MP4.")]


@dataclass(frozen=True, kw_only=True)
class Command:
    """A subcommand's arguments. The docstring of a subclass is its help."""


@dataclass(frozen=True, kw_only=True)
class Reading(Command):
    """The options that settle how a table is read."""

    table: Annotated[Text, Option(metavar="N", help="Which table of the file, or all to stack them.")] = None
    header: Annotated[int | None, Option(metavar="ROW", help="The row of names; 0 if there is none.")] = None
    transpose: Annotated[bool, Option("--transpose", help="Read each row as a column.")] = False
    missing: Annotated[Texts, Option(metavar="VALUE", help="A number or word that means missing.")] = None
    sheet: Annotated[Text, Option(metavar="NAME", help="A workbook's sheet, by name or number.")] = None
    encoding: Annotated[Text, Option(metavar="NAME", help="The file's encoding.")] = None
    separator: Annotated[Text, Option(metavar="CHAR", help="One character, tab or space.")] = None
    decimal: Annotated[Text, Option(metavar="CHAR", help="The decimal mark: . or ,")] = None
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read a date like 03/04/2024.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class Sampling(Command):
    """The options that say how a table holds unknown samples."""

    readings: Annotated[
        Texts, Option(metavar="COLUMN", help="The unknowns' readings; several are replicates.")
    ] = None
    sample: Annotated[Texts, Option(metavar="COLUMN", help="Names the unknowns, to average replicates.")] = (
        None
    )
    dilution: Annotated[
        Text, Option(metavar="COLUMN", help="Each unknown's dilution: a column or a number.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class Descending(Command):
    """The options of a descent method."""

    method: Annotated[
        Texts,
        Option(
            metavar="NAME",
            help="auto, gd, sgd, momentum, nesterov, adagrad, rmsprop or adam; or a list.",
        ),
    ] = None
    learning_rate: Annotated[
        Texts, Option(metavar="RATE", help="Run the textbook rule at this rate; or a list.")
    ] = None
    epochs: Annotated[int | None, Option(metavar="N", help="How many epochs to run.")] = None
    decay: Annotated[float | None, Option(metavar="D", help="Epoch k uses the rate/(1 + D*k).")] = None
    momentum: Annotated[
        float | None, Option(metavar="M", help="The coefficient of momentum and nesterov.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class Batching(Descending):
    """The options of a descent method that goes through rows."""

    batch_size: Annotated[int | None, Option(metavar="N", help="Rows for each step.")] = None
    shuffle: Annotated[
        bool | None, Option("--shuffle/--no-shuffle", help="Shuffle the rows in each epoch.")
    ] = None
    seed: Annotated[
        int | None, Option(metavar="N", help="The random seed, for descent methods and --bootstrap.")
    ] = None
    ridge: Annotated[float | None, Option(metavar="R", help="A penalty on squared parameters.")] = None


@dataclass(frozen=True, kw_only=True)
class Fitting(Command):
    """The options that only `fit` has. They are a base class so that help lists them first."""

    file: Annotated[str, Argument(metavar="FILE", help="A table, a quoted pattern, or - for standard input.")]
    model: Annotated[
        Texts,
        Argument(
            metavar="[MODEL] [FILE MODEL]...",
            help="A formula, statements or a .txt file of them, a name from 'gradfit models', poly or auto.",
        ),
    ] = None
    x: Annotated[Texts, Option("--x", metavar="COLUMN", help="The x column; several are several inputs.")] = (
        None
    )
    y: Annotated[
        Texts,
        Option("--y", metavar="COLUMN", help="The y column; several, or a range A1:A3, are replicates."),
    ] = None
    start: Start = None
    fixed: Annotated[Texts, Option(metavar="a=1,b=2", help="Hold parameters at these values.")] = None
    bounds: Bounds = None
    sigma: Annotated[
        Texts,
        Option(metavar="COLUMN", help="Each y's SD: a column, number or formula. By output: A=0.1,B=err."),
    ] = None
    sigma_x: Annotated[
        Texts, Option(metavar="COLUMN", help="Each x's SD, given like --sigma. By input: t=0.1.")
    ] = None
    weights: Annotated[
        Texts, Option(metavar="COLUMN", help="Relative weights, as 1/sigma^2; also by output.")
    ] = None
    where: Annotated[Text, Option(metavar="CONDITION", help='The rows to fit: "x > 2", or a .txt file.')] = (
        None
    )
    loss: Annotated[
        str, Option(metavar="NAME", help="squares, huber, cauchy, relative, poisson or binomial.")
    ] = "squares"
    noise: Annotated[
        str, Option(metavar="KIND", help="auto, white, ar1, scaled, or a formula for the SD.")
    ] = "auto"
    covariance: Annotated[Text, Option(metavar="FILE", help="A square table: the covariance of y.")] = None
    trials: Annotated[Text, Option(metavar="COLUMN", help="The number of trials, for the binomial loss.")] = (
        None
    )
    censored: Annotated[
        Text, Option(metavar="COLUMN", help="-1 where y is an upper limit, 1 a lower, else 0.")
    ] = None
    priors: Annotated[Texts, Option(metavar="k=MEAN:SD", help="Earlier measurements of parameters.")] = None
    predict: Annotated[Texts, Option(metavar="x=1", help="Print the curve there, with its bands.")] = None
    invert: Annotated[Texts, Option(metavar="Y", help="Print the x at which the curve is Y.")] = None
    part: PartNames = None
    new_sigma: Annotated[
        Text, Option(metavar="S", help="A new point's noise, for --predict and --invert.")
    ] = None
    derive: Annotated[
        Texts, Option(metavar="FORMULA", help="Print a formula in the parameters, with its error.")
    ] = None
    intervals: Annotated[bool, Option("--intervals", help="Print confidence intervals (by profile).")] = False
    bootstrap: Annotated[int | None, Option(metavar="N", help="Print intervals from N refits.")] = None
    contour: Annotated[
        tuple[str, str, str] | None, Option(metavar="A B FILE", help="Draw two parameters' joint region.")
    ] = None
    level: Level = None
    explain: Annotated[bool, Option("--explain", help="Print the loss, the rule and the first steps.")] = (
        False
    )
    plot: Plot = None
    log_x: Annotated[bool, Option("--log-x", help="A logarithmic x axis in the plot.")] = False
    log_y: Annotated[bool, Option("--log-y", help="A logarithmic y axis in the plot.")] = False
    band: Annotated[
        Literal["confidence", "prediction", "none"] | None, Option(help="The band in the plot.")
    ] = None
    kind: Annotated[Literal["curves", "overlay", "maps"] | None, Option(help="How groups are drawn.")] = None
    replicates: Annotated[
        Literal["points", "sd", "sem"] | None, Option(help="Plot points, or means with bars.")
    ] = None
    title: Annotated[Text, Option(metavar="TEXT", help="The plot's title.")] = None
    xlabel: Annotated[Text, Option(metavar="TEXT", help="The label of the x axis.")] = None
    ylabel: Annotated[Text, Option(metavar="TEXT", help="The label of the y axis.")] = None
    size: Annotated[Text, Option(metavar="85mm", help="The plot's width, or its size as in 8.5x6cm.")] = None
    dpi: Annotated[float | None, Option(metavar="N", help="The plot's dots per inch.")] = None
    animate: Animate = None
    watch: Annotated[bool, Option("--watch", help="Show the descent live in a window.")] = False
    report: Annotated[Text, Option(metavar="FILE", help="Write an HTML report.")] = None
    save: Annotated[Text, Option(metavar="FILE", help="Write the fit as JSON, for 'gradfit predict'.")] = None
    output: Annotated[
        Text,
        Option("--output", "-o", metavar="FILE", help="Write a row for each fit: .csv, .xlsx, .md or .tex."),
    ] = None
    write: Annotated[Text, Option(metavar="FILE", help="Write a row for each value, with its interval.")] = (
        None
    )
    only: Annotated[Texts, Option(metavar="a,b", help="Keep only these values in --write, .md or .tex.")] = (
        None
    )
    json: Json = False
    by: Annotated[Texts, Option(metavar="COLUMN", help="Fit one curve to each group of rows.")] = None
    each: Annotated[bool, Option("--each", help="Fit one curve to each y column.")] = False
    shared: Annotated[Texts, Option(metavar="a,b", help="Parameters that the groups have in common.")] = None
    differs: Annotated[
        Texts, Option(metavar="NAME", help="Test whether a parameter, or all, differs between groups.")
    ] = None
    ratio: Annotated[
        Texts,
        Option(
            metavar="NAME=A/B", help="Its ratio in groups A and B; NAME alone compares each with the first."
        ),
    ] = None
    compare: Annotated[
        Text, Option(metavar="MODEL", help="Fit this model too, and say which the data favour.")
    ] = None
    unknowns: Annotated[
        Text, Option(metavar="FILE", help="Read this file's samples off the fitted curve.")
    ] = None
    scheduler: Annotated[Text, Option(metavar="ADDRESS", help="Fit on a running Dask cluster.")] = None


@dataclass(frozen=True, kw_only=True)
class Fit(Reading, Batching, Sampling, Fitting):
    """Fit a model to a table; a line, if none is given.

    \b
    gradfit fit houses.csv "price = w*area + b" --predict area=120 --plot fit.png
    gradfit fit wave.csv poly5 --method sgd --learning-rate 0.1 --animate descent.gif
    gradfit fit doses.csv hill --by drug --differs ec50 -o table.xlsx --plot figure.pdf
    gradfit fit a.csv "a*exp(-k*x)" b.csv "b*(1 - exp(-k*x))"
    """


@dataclass(frozen=True, kw_only=True)
class Predicting(Command):
    """The options that only `predict` has."""

    saved: Annotated[str, Argument(metavar="FIT", help="A file written by 'gradfit fit --save'.")]
    inputs: Annotated[list[str], Argument(metavar="FILE | x=1...", help="A table, or values.")]
    output: Annotated[
        Text, Option("--output", "-o", metavar="FILE", help="Write the table as CSV or .xlsx.")
    ] = None
    invert: Annotated[bool, Option("--invert", help="The inputs are readings of y: find their x.")] = False
    part: PartNames = None
    level: Level = None
    new_sigma: Annotated[
        Text, Option("--new-sigma", "--sigma", metavar="S", help="A new point's noise: a number or a column.")
    ] = None
    json: Json = False


@dataclass(frozen=True, kw_only=True)
class Predict(Reading, Sampling, Predicting):
    """Predict from a saved fit, with bands.

    \b
    gradfit predict fit.json new.csv -o out.csv
    gradfit predict fit.json area=120
    """


@dataclass(frozen=True, kw_only=True)
class Compare(Command):
    """Say which of two saved fits to the same rows the data favour."""

    first: Annotated[str, Argument(metavar="FIT", help="A file written by 'gradfit fit --save'.")]
    second: Annotated[str, Argument(metavar="OTHER", help="A second saved fit.")]
    json: Json = False


@dataclass(frozen=True, kw_only=True)
class Gradient(Command):
    """Show a formula's partial derivatives.

    \b
    gradfit gradient "x^2 + y^2" --at x=1,y=1 --direction x=-1
    """

    formula: Formula
    at: Annotated[Texts, Option(metavar="x=1,y=1", help="Also give their values at this point.")] = None
    direction: Annotated[Texts, Option(metavar="x=1,y=0", help="Also give the slope along it.")] = None
    plot: Plot = None
    json: Json = False


@dataclass(frozen=True, kw_only=True)
class Minimize(Descending):
    """Descend to a minimum of a formula.

    \b
    gradfit minimize "(1 - x)^2 + 100*(y - x^2)^2" --start x=-1.2,y=1
    """

    formula: Formula
    start: Start = None
    bounds: Bounds = None
    plot: Plot = None
    animate: Animate = None
    json: Json = False


@dataclass(frozen=True, kw_only=True)
class Taylor(Command):
    """Expand a formula as a Taylor polynomial.

    \b
    gradfit taylor "sin(x)" --at 0 --order 7
    """

    formula: Formula
    at: Annotated[str, Option(metavar="X", help="The point to expand around.")] = "0"
    order: Annotated[int, Option(metavar="N", help="The highest power.")] = 5
    plot: Plot = None
    json: Json = False


@dataclass(frozen=True, kw_only=True)
class Show(Reading):
    """List the tables that a file holds, with their rows, columns and first values."""

    file: Annotated[str, Argument(metavar="FILE", help="A file, a pattern, or - for standard input.")]


@dataclass(frozen=True, kw_only=True)
class Models(Command):
    """List the named models."""

    json: Json = False


@dataclass(frozen=True, kw_only=True)
class Demo(Command):
    """Fit a line and a wave to synthetic data, with pictures."""

    folder: Annotated[str, Argument(metavar="[FOLDER]", help="Where the files go.")] = "gradfit-demo"


@dataclass(frozen=True, kw_only=True)
class App(Command):
    """Open the workbench in the browser, and print its address. It needs gradfit[app]."""

    file: Annotated[Text, Argument(metavar="[FILE]", help="A table, or work that was saved.")] = None
    port: Annotated[int, Option(metavar="N", min=0, max=65_535, help="0 is any free port.")] = 0
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False
