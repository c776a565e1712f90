"""In Chromium: the results, and what can be done to a parameter and on the plot."""

from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import gradfit

EXAMPLES = Path(__file__).parents[2] / "examples"
DECAY = EXAMPLES / "decay.csv"


def decay(**options):
    return gradfit.fit("decay", data=DECAY, **options)


@pytest.fixture
def fitted(screen):
    screen.load("decay.csv", "decay")
    screen.shows(decay())
    return screen


def drawn(screen, crosses=0):
    return screen.until(
        lambda drawing: len(drawing.crosses()) == crosses and len(drawing.dots()) == 61 - crosses
    )


def test_errors_intervals_and_derived_quantities(fitted):
    fit, row = decay(), fitted.page.get_by_role("group", name="tau", exact=True)
    expect(row).to_contain_text("± {:.2f}{:.2f} to {:.2f}".format(fit.errors["tau"], *fit.interval("tau")))
    fitted.control("Level").select_option("0.68")
    expect(row).to_contain_text("{:.3f} to {:.3f}".format(*fit.interval("tau", 0.68)))
    expect(fitted.control("half_life")).to_contain_text("{:.3f}± {:.3f}".format(*fit.derived["half_life"]))
    fitted.put("Derive a quantity", "3*tau")
    fitted.put("Derive a quantity", "3*q")
    expect(fitted.control("3*tau")).to_contain_text("{:.2f}± {:.2f}".format(*fit.derive("3*tau")))
    expect(fitted.control("3*q")).to_contain_text("'q' is not a parameter")


def test_predicting_and_inverting(fitted):
    fit = decay()
    fitted.put("Predict at time", "40")
    expect(fitted.control("Prediction")).to_contain_text(f"{fit.predict(40):.3f} (extrapolated)")
    expect(fitted.control("Prediction")).to_contain_text(
        "{:.2f} to {:.2f}".format(*fit.band(40, "prediction"))
    )
    fitted.put("Invert at", "5")
    expect(fitted.control("Inversion")).to_contain_text(
        "time{:.3f}95% for the curve{:.3f} to {:.3f}".format(*fit.invert(5))
    )
    fitted.put("Invert at", "five")
    expect(fitted.control("Inversion")).to_contain_text("needs a number")


def test_a_parameter_is_fixed_bounded_started_and_given_a_prior(fitted):
    fitted.put("Value of offset", "1.4")
    fitted.put("Upper bound of tau", "6")
    fitted.shows(decay(fixed={"offset": 1.4}, bounds={"tau": (None, 6)}))
    fitted.press("Lift that bound")
    fitted.press("Fix offset")
    fitted.shows(decay())
    fitted.press("Starts and priors")
    fitted.put("Start of tau", "5")
    fitted.put("Prior of tau", "6.8 ± 0.1")
    fitted.shows(decay(priors={"tau": (6.8, 0.1)}))
    fitted.put("Lower bound of tau", "low")
    expect(fitted.alert).to_contain_text("A bound needs a number, not 'low'")


def test_what_was_fixed_outlasts_the_typing_of_a_longer_model(fitted):
    fitted.put("Value of tau", "6")
    fitted.shows(decay(fixed={"tau": 6}))
    fitted.model.fill("a*x")
    fitted.shows(gradfit.fit("a*x", data=DECAY))
    fitted.model.fill("a*exp(-x/tau)")
    fitted.shows(gradfit.fit("a*exp(-x/tau)", data=DECAY, fixed={"tau": 6}))


def test_a_note_offers_its_remedy(screen):
    screen.load("decay.csv")
    expect(screen.page.locator("[data-code=misfit]")).to_contain_text("The residuals have structure")
    screen.press("Try auto")
    screen.shows(decay())
    expect(screen.control("Notes")).to_have_count(0)


def test_dragging_moves_the_curve_and_the_loss_and_letting_go_holds_the_value(fitted):
    box, mouse = fitted.control("Drag tau").bounding_box(), fitted.page.mouse
    mouse.move(box["x"] + box["width"] / 2, box["y"] + 10)
    mouse.down()
    mouse.move(box["x"] + 0.9 * box["width"], box["y"] + 10)
    drawing = fitted.until(lambda drawing: len(drawing.keyed("trial 0 0")))
    assert (
        drawing.keyed("trial 0 0")[150, 1] < drawing.all("line", width=2.2)[0][150, 1] - 10
    )  # a slower decay
    tau, fit, table = float(fitted.control("Value of tau").input_value()), decay(), gradfit.read(DECAY)
    curve = fit.params["amplitude"] * np.exp(-table["time"] / tau) + fit.params["offset"]
    expect(fitted.page.locator(".loss")).to_have_text(
        f"loss {fit.mse:.5g} → {np.mean((curve - table['signal']) ** 2):.5g}"
    )
    mouse.up()
    fitted.shows(decay(fixed={"tau": tau}))
    fitted.until(lambda drawing: not len(drawing.keyed("trial 0 0")))


def test_a_click_leaves_a_point_out_and_another_brings_it_back(fitted):
    fitted.page.mouse.click(*drawn(fitted).dots()[0])
    fitted.shows(decay(where="time > 0"))
    fitted.page.mouse.click(*drawn(fitted, 1).crosses()[0])
    fitted.shows(decay())


def test_a_lasso_leaves_out_just_what_it_encloses_and_brings_it_back(fitted):
    def around(first, last):  # a diamond, whose box holds more points than it does
        (left, top), (right, bottom) = first, last
        return [(left - 4, top - 6), (right + 8, top), (right + 3, bottom + 7), (left - 8, bottom)]

    fitted.press("Lasso")
    expect(fitted.button("Lasso")).to_have_attribute("aria-pressed", "true")
    fitted.drag(*around(*drawn(fitted).dots()[[1, 3]]))
    fitted.shows(decay(where="time < 0.5 or time > 1.5"))
    fitted.drag(*around(*drawn(fitted, 3).crosses()[[0, 1]]))
    fitted.shows(decay(where="time != 1.5"))
    fitted.press("Bring back 1 point")
    fitted.shows(decay())


def test_a_range_is_dragged_or_typed(fitted):
    fitted.press("Range")
    expect(fitted.button("Range")).to_have_attribute("aria-pressed", "true")
    dots = drawn(fitted).dots()
    fitted.drag(dots[10] - [4, 40], dots[40] + [4, -40])
    fitted.shows(decay(where="5 <= time <= 20"))
    fitted.put("Range to", "")
    fitted.shows(decay(where="5 <= time"))
    fitted.put("Range from", "100")
    expect(fitted.problem).to_contain_text("only 0 usable rows")
    fitted.press("Whole range")
    fitted.shows(decay())


def test_zoom_log_axes_and_bands(fitted):
    def height(drawing):
        return np.ptp(drawing.all("area")[0][[150, -152], 1])

    whole = drawn(fitted)
    fitted.drag(whole.dots()[2] - [4, 6], whole.dots()[6] + [4, 6])
    fitted.until(lambda drawing: len(drawing.dots()) == 5)
    fitted.press("Show all")
    fitted.control("Band").select_option("prediction")
    fitted.until(lambda drawing: len(drawing.dots()) == 61 and height(drawing) > 3 * height(whole))
    fitted.control("Band").select_option("none")
    fitted.press("log x")
    fitted.press("log y")
    drawing = fitted.until(
        lambda drawing: drawing.labels["signal"] == ["2", "5", "10"] and not drawing.all("area")
    )
    assert drawing.labels["time"][0] == "0" and len(drawing.dots()) == 61  # the row at zero stays


def test_components_are_drawn_for_peaks_and_can_be_hidden(screen):
    screen.load("spectrum.csv", "gaussian[2] + line")
    screen.until(lambda drawing: len(drawing.all("line", isDashed=True)) == 2)
    screen.press("Components")
    screen.until(lambda drawing: not drawing.all("line", isDashed=True))


def test_groups_are_drawn_together_listed_tested_and_share_parameters(screen):
    fits = gradfit.fit_many("hill", data=EXAMPLES / "plate.csv", by="well")
    screen.page.locator(".welcome").get_by_text("Dose and response").click()
    screen.until(lambda drawing: len(drawing.all("line")) == 6)
    expect(screen.control("hill")).to_contain_text("{:.3f} to {:.3f}".format(*fits["A1"].interval("hill")))
    screen.press("Groups")
    screen.press("B2")
    screen.shows(fits["B2"])
    screen.control("Parameter to test").select_option("ec50")
    expect(screen.control("Difference")).to_contain_text(f"F = {fits.differs('ec50').f_statistic:.4g}")
    expect(screen.control("Difference")).to_contain_text(
        f"A1 over A2 is {fits.ratio('ec50', 'A1', 'A2')[0]:.4g}"
    )
    screen.press("Share top")
    screen.shows(gradfit.fit_many("hill", data=EXAMPLES / "plate.csv", by="well", shared="top")["B2"])


def test_the_keyboard_alone_goes_from_an_example_to_an_export(screen):
    keys = screen.page.keyboard

    def tab_to(control, key="Tab"):
        expect(control).to_be_visible()
        for _ in range(80):
            if control.evaluate("(control) => control === document.activeElement"):
                return
            keys.press(key)
        raise AssertionError("The Tab key never gets there.")

    tab_to(screen.page.locator(".welcome .card").first)
    keys.press("Enter")
    tab_to(screen.model)
    keys.press("Control+a")
    keys.type("decay")
    screen.shows(decay())
    tab_to(screen.page.get_by_role("application"))
    for key in ("ArrowRight", "ArrowRight"):
        keys.press(key)
    expect(screen.page.locator(".tip")).to_have_text("#2: time 0.5, signal 12.526")
    keys.press("Enter")
    screen.shows(decay(where="time != 0.5"))
    expect(screen.page.locator(".tip")).to_contain_text("(left out)")
    keys.press("+")
    screen.until(lambda drawing: 0 < len(drawing.dots()) < 30)
    tab_to(screen.control("Drag tau"))
    keys.press("ArrowRight")
    expect(screen.button("Fix tau")).to_have_attribute("aria-pressed", "true")
    keys.press("Control+z")
    expect(screen.button("Fix tau")).to_have_attribute("aria-pressed", "false")
    tab_to(screen.button("Export…"), "Shift+Tab")
    keys.press("Enter")
    expect(screen.control("Command")).to_contain_text("not nth(2)")
    keys.press("Escape")
    expect(screen.button("Export…")).to_be_focused()


def test_every_control_has_a_name_and_nothing_spills_at_1280_by_720(screen):
    screen.page.locator(".welcome").get_by_text("Repeated doses").click()
    expect(screen.status).to_have_text("converged")
    for tab in ("Plot", "Table", "Groups", "Descent", "Compare"):
        screen.press(tab)
        expect(screen.button(tab)).to_have_attribute("aria-current", "true")
        faults = screen.page.evaluate(
            """() => [...document.querySelectorAll("button, input, select, textarea")]
                .filter((own) => own.checkVisibility())
                .filter((own) => !(own.ariaLabel || (own.matches("button") && own.textContent)) ||
                    own.getBoundingClientRect().right >
                    own.closest("aside, .middle, .bar").getBoundingClientRect().right)
                .map((own) => own.outerHTML)"""
        )
        size = screen.page.evaluate(
            "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
        )
        assert not faults and size == [1280, 720]


def test_a_refusal_is_shown_at_the_field_that_caused_it(fitted):
    fitted.put("Condition on rows", "time = 3")
    expect(fitted.page.locator(".left")).to_contain_text("To compare, write ==")
    expect(fitted.control("Condition on rows")).to_have_attribute("aria-invalid", "true")
    expect(fitted.problem).to_be_hidden()
    fitted.put("Condition on rows", "")
    expect(fitted.status).to_have_text("converged")
    fitted.put("Lower bound of tau", "5")
    fitted.put("Upper bound of tau", "2")
    expect(fitted.page.get_by_role("group", name="tau", exact=True)).to_contain_text("leave no value")
    expect(fitted.control("Upper bound of tau")).to_have_attribute("aria-invalid", "true")
    expect(fitted.problem).to_be_hidden()
    expect(fitted.page.locator(".quality")).to_have_css("opacity", "0.45")
    expect(fitted.page.locator(".scrolling")).to_have_css("opacity", "1")


def test_a_whole_group_is_lassoed_away_and_back(screen):
    rows = [f"{x},{100 * k + x + x % 2},{label}" for k, label in enumerate("pq") for x in range(5)]
    screen.load("two.csv", content="\n".join(["x,y,g", *rows]))
    screen.control("Group").select_option("g")
    dots = screen.until(lambda drawing: len(drawing.all("line")) == 2).dots()[:5]
    screen.press("Lasso")
    expect(screen.button("Lasso")).to_have_attribute("aria-pressed", "true")

    def lasso(points):
        (left, top), (right, bottom) = points.min(axis=0) - 6, points.max(axis=0) + 6
        screen.drag((left, top), (right, top), (right, bottom), (left, bottom))

    lasso(dots)
    lasso(
        screen.until(lambda drawing: len(drawing.crosses()) == 5 and len(drawing.all("line")) == 1).crosses()
    )
    screen.until(lambda drawing: len(drawing.dots()) == 10 and len(drawing.all("line")) == 2)
    screen.put("Value of w", "1")
    expect(screen.page.get_by_role("group", name="w", exact=True)).to_contain_text("fixed in all")
    screen.press("Groups")
    expect(screen.control("All groups")).to_contain_text("1 (fixed)")


def test_the_answers_follow_the_typing(fitted):
    fit, keys = decay(), fitted.page.keyboard
    fitted.put("Predict at time", "4")
    keys.type("0")
    expect(fitted.control("Prediction")).to_contain_text(f"{fit.predict(40):.3f} (extrapolated)")
    fitted.control("Invert at").press("5")
    expect(fitted.control("Inversion")).to_contain_text(f"time{fit.invert(5)[0]:.3f}")
    keys.press("Backspace")
    expect(fitted.page.get_by_label("Inversion")).to_be_empty()


def test_the_table_does_not_tick_rows_outside_the_range(fitted):
    first, third = (fitted.page.get_by_role("checkbox", name=f"Use row {k}", exact=True) for k in (1, 3))
    fitted.put("Range from", "1")
    fitted.press("Table")
    expect(first).not_to_be_checked()
    expect(first).to_be_disabled()
    third.click()
    fitted.shows(decay(where="time > 1"))
    third.click()
    expect(third).to_be_checked()
    fitted.press("Plot")
    fitted.press("Whole range")
    fitted.press("Table")
    expect(first).to_be_checked()


def test_long_names_under_predict_and_invert_are_shown_whole(screen):
    screen.load(
        "long.csv", content="Time (days),Weight of the patient before breakfast (kg)\n1,9\n2,7\n3,6\n4,3\n"
    )
    labels = screen.page.locator(".questions .setting > span")
    expect(labels).to_have_text(["Time (days)", "Weight of the patient before breakfast (kg)"])
    assert labels.evaluate_all("(all) => all.every((own) => own.scrollWidth <= own.clientWidth)")


def test_a_points_tip_does_not_return_once_the_focus_has_left(fitted):
    fitted.until(lambda drawing: len(drawing.dots()))
    fitted.page.get_by_role("application").press("Home")
    expect(fitted.page.locator(".tip")).to_be_visible()
    fitted.put("Range to", "20")
    fitted.until(lambda drawing: len(drawing.all("scatter")) == 2)
    fitted.shows(decay(where="time <= 20"))
    expect(fitted.page.locator(".tip")).to_have_count(0)
