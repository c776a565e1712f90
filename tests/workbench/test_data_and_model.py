"""In Chromium: getting data in, choosing its columns, and giving the model and the noise."""

import io
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter
from playwright.sync_api import expect

import gradfit

EXAMPLES = Path(__file__).parents[2] / "examples"
DECAY = EXAMPLES / "decay.csv"
CELLS = "t\tv\n1\t2.1\n2\t3.9\n3\t6.2\n4\t7.8\n"
LINE = {"x": [1, 2, 3, 4], "y": [2.1, 3.9, 6.2, 7.8]}


def test_a_dropped_file_is_fitted(screen):
    screen.page.evaluate(
        """(text) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], "dropped.txt"));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        CELLS,
    )
    screen.shows(gradfit.fit("line", **LINE))


def test_cells_are_pasted_onto_the_page_or_into_a_dialog(screen):
    screen.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    screen.page.evaluate("(text) => navigator.clipboard.writeText(text)", CELLS)
    screen.page.keyboard.press("Control+v")
    screen.shows(gradfit.fit("line", **LINE))
    screen.press("Paste…")
    screen.control("Cells").fill(CELLS + "5\t20\n")
    screen.press("Use these cells")
    screen.shows(gradfit.fit("line", [*LINE["x"], 5], [*LINE["y"], 20]))
    screen.model.press("Control+v")
    screen.shows(gradfit.fit("line", **LINE))


def test_columns_are_guessed_and_then_chosen(screen, random):
    table = {"a": np.arange(20.0), "b": random.normal(size=20), "e": random.uniform(1, 2, 20)}
    table |= {"c": table["a"] + random.normal(size=20), "g": np.array(["p", "q"] * 10)}
    screen.load(
        "five.csv", content="a,b,e,c,g\n" + "\n".join(",".join(map(str, row)) for row in zip(*table.values()))
    )
    screen.shows(gradfit.fit("line", "a", "b", data=table))
    screen.control("y column").select_option("c")
    screen.control("sigma").select_option("e")
    screen.shows(gradfit.fit("line", "a", "c", data=table, sigma="e"))
    screen.press("Add an input")
    screen.shows(gradfit.fit("line", ["a", "b"], "c", data=table, sigma="e"))
    screen.until(lambda drawing: "observed c" in drawing.labels)
    screen.control("x column 2").select_option("")
    screen.control("Group").select_option("g")
    screen.control("Group shown").select_option("q")
    screen.shows(gradfit.fit("line", "a", "c", data=table, sigma="e", where='g == "q"'))


def test_the_table_is_shown_in_pages_and_leaves_rows_out(screen):
    screen.load("decay.csv")
    screen.press("Table")
    expect(screen.page.locator(".table tbody tr").first).to_have_text("1013.805row 2")
    screen.press("Next")
    screen.page.get_by_role("checkbox", name="Use row 61").click()
    screen.shows(gradfit.fit("line", data=DECAY, where="time < 30"))
    expect(screen.page.get_by_role("checkbox", name="Use row 61")).not_to_be_checked()


def test_a_files_tables_are_asked_about_and_offered(screen):
    screen.choose_file("scans.txt", (path := EXAMPLES / "scans.txt").read_bytes())
    screen.press("2: rows 23 to 34 (time, signal)")
    screen.shows(gradfit.fit("line", data=gradfit.read(path, table=2)))
    screen.control("Table of the file").select_option(index=0)
    screen.shows(gradfit.fit("line", data=gradfit.read(path, table=1)))


def test_a_workbooks_sheets_are_offered(screen):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        for slope in (2, 5):
            sheet = book.add_worksheet(f"slope {slope}")
            for k, row in enumerate([("x", f"y{slope}"), (1, slope), (2, 2 * slope), (3, 3.1 * slope)]):
                sheet.write_row(k, 0, row)
    screen.load("book.xlsx", content=content.getvalue())
    screen.control("Table of the file").select_option(label="slope 5, 1: rows 2 to 4 (x, y5)")
    screen.shows(gradfit.fit("line", [1, 2, 3], [5, 10, 15.5]))
    expect(screen.page.locator(".right")).not_to_contain_text("Read sheet")


def test_what_a_file_leaves_ambiguous_is_asked(screen):
    screen.choose_file(
        "dated.csv", "day;v\n01/02/2024;1,250\n03/02/2024;2,500\n06/02/2024;4,750\n09/02/2024;6,125\n"
    )
    screen.press("The day comes first")
    screen.press("The comma sets off decimals")
    screen.shows(gradfit.fit("line", [0, 2, 5, 8], [1.25, 2.5, 4.75, 6.125]))
    expect(screen.page.locator(".clocks")).to_have_text("day is in days since 2024-02-01.")
    screen.put("Range from", "2024-02-02")
    screen.put("Predict at day", "2024-02-06")
    screen.shows(gradfit.fit("line", data={"x": np.array([2, 5, 8]), "y": [2.5, 4.75, 6.125]}))
    expect(screen.control("Prediction")).to_contain_text("v4.5")
    assert screen.control("Range from").evaluate("(own) => own.scrollWidth <= own.clientWidth")


def test_words_among_numbers_are_offered_as_missing(screen):
    screen.choose_file("words.txt", CELLS + "5\tBLQ\n6\tlost\n")
    screen.press("Take 'BLQ' as missing")
    screen.press("Take 'lost' as missing")
    screen.shows(gradfit.fit("line", **LINE))
    screen.press("Export…")
    expect(screen.control("Command")).to_contain_text("--missing lost")


def test_a_file_that_is_no_table_is_refused_and_the_fit_stays(screen):
    screen.load("decay.csv", "decay")
    screen.choose_file("picture.png", (EXAMPLES.parent / "docs/images/houses.png").read_bytes())
    expect(screen.alert).to_contain_text("picture.png is not text")
    expect(screen.alert).not_to_contain_text("encoding")
    screen.choose_file("nothing.csv", "")
    expect(screen.alert).to_contain_text("nothing.csv is empty")
    screen.shows(gradfit.fit("decay", data=DECAY))


def test_a_file_with_the_same_columns_takes_over_the_model_and_its_settings(screen):
    screen.load("first.txt", content=CELLS)
    expect(screen.model).to_be_focused()
    screen.model.fill("a*t + c")
    screen.put("Value of c", "1")
    screen.shows(gradfit.fit("a*x + c", **LINE, fixed={"c": 1}))
    screen.choose_file("second.txt", CELLS + "5\t20\n")
    screen.shows(gradfit.fit("a*x + c", [*LINE["x"], 5], [*LINE["y"], 20], fixed={"c": 1}))
    expect(screen.model).to_be_focused()


def test_the_model_is_refitted_as_it_is_typed_and_typeset(screen):
    screen.load("decay.csv", "")
    screen.model.press_sequentially("a*exp(-time/tau) + c")
    screen.shows(gradfit.fit("a*exp(-time/tau) + c", data=DECAY))
    expect(screen.model).to_have_value("a*exp(-time/tau) + c")
    expect(screen.page.locator(".equation mfrac")).to_have_text("−timeτ")


def test_a_slip_is_marked_in_place_and_the_last_fit_stays_in_sight(screen):
    screen.load("decay.csv", "k = 2\n y = a*time + wrong(time)*k")
    expect(screen.problem).to_contain_text("Line 2: wrong is not a known function")
    expect(screen.page.locator(".editor .copy")).to_have_js_property(
        "firstChild.data", "k = 2\n y = a*time + wrong"
    )
    expect(screen.status).to_have_text("out of date")
    expect(screen.button("Export…")).to_be_disabled()
    screen.model.fill("line")
    expect(screen.page.locator("mark")).to_have_count(0)
    expect(screen.status).to_have_text("converged")


def test_the_gallery_shows_each_shape_and_picks_or_adds_it(screen):
    screen.load("spectrum.csv")
    screen.press("Gallery…")
    expect(screen.page.locator(".shape polyline")).to_have_count(len(gradfit.named_models()))
    about = screen.page.locator(".shape span")
    assert about.evaluate_all("(all) => all.every((own) => own.scrollHeight <= own.clientHeight + 1)")
    screen.press("gaussian")
    screen.press("Gallery…")
    screen.press("Add gaussian to the model")
    screen.shows(gradfit.fit("gaussian + gaussian", data=EXAMPLES / "spectrum.csv"))


def test_auto_chooses_and_its_choice_can_be_worked_on(screen):
    screen.load("decay.csv")
    screen.press("Auto")
    expect(screen.page.locator(".chosen")).to_have_text("decay")
    screen.put("Value of offset", "1.5")
    expect(screen.model).to_have_value("decay")
    screen.shows(gradfit.fit("decay", data=DECAY, fixed={"offset": 1.5}))


def test_losses_and_noises_are_chosen(screen):
    screen.load("decay.csv", "decay")
    screen.control("Loss").select_option("cauchy")
    screen.shows(gradfit.fit("decay", data=DECAY, loss="cauchy"))
    screen.control("Noise").select_option(label="a formula")
    expect(screen.page.locator(".left .fault").filter(visible=True)).to_be_visible()
    screen.control("Loss").select_option("squares")
    screen.put("Formula of the noise", "s*prediction")
    screen.shows(gradfit.fit("decay", data=DECAY, noise="s*prediction"))
    screen.control("Noise").select_option("auto")
    screen.page.get_by_text("Weights, x errors, limits").click()
    for name, text in (("sigma", "0.2"), ("sigma x", "0.5")):
        screen.control(name).select_option(label="number or formula")
        screen.put(f"{name} as a number or formula", text)
    screen.shows(gradfit.fit("decay", data=DECAY, sigma=0.2, sigma_x=0.5))
    screen.control("sigma x").select_option("")
    matrix = 0.04 * 0.6 ** np.abs(np.subtract.outer(range(61), range(61)))
    screen.choose_file("matrix.csv", "\n".join(",".join(map(str, row)) for row in matrix), "Covariance…")
    screen.shows(gradfit.fit("decay", data=DECAY, sigma=matrix))


def test_a_second_table_is_fitted_with_the_first(screen):
    models, files = ["a*exp(-time/tau) + c", "b*(1 - exp(-time/tau))"], [DECAY, EXAMPLES / "product.csv"]
    screen.load("decay.csv", models[0])
    screen.choose_file("product.csv", files[1].read_bytes(), "Fit another table with it…")
    expect(screen.model).to_have_value("line")
    screen.model.fill(models[1])
    screen.shows(gradfit.fit(models, data=files))
    drawing = screen.until(lambda drawing: len(drawing.all("line", 2)) == 1)
    screen.page.mouse.click(*drawing.dots(2)[3])
    screen.shows(gradfit.fit(models, data=files, where=[None, "not nth(4)"]))


@pytest.mark.parametrize(
    "title, axes",
    [("A reaction", ["A", "B"]), ("Impedance", ["−imag", "f"]), ("An ellipse", ["distance"])],
)
def test_an_example_of_another_kind_has_its_own_panels(screen, title, axes):
    screen.page.locator(".welcome").get_by_text(title).click()
    screen.until(lambda drawing: set(axes) <= set(drawing.labels) and drawing.all("line"))
    expect(screen.status).to_have_text("converged")


def test_users_text_stays_text(screen, tmp_path):
    name = "<img src=x onerror=alert(1)>{{1+1}}${2}"
    rows = [f"{k},{k * k % 7 + k},<b>{k % 2}</b>" for k in range(12)]
    screen.load(f"{name}.csv", content="\n".join([f"{name},</script><i>y,g", *rows]))
    screen.model.fill(f"`</script><i>y` = w*`{name}` + b  # <u>")
    screen.control("Group").select_option("g")
    expect(screen.page.locator(".equation")).to_contain_text(name)
    screen.page.mouse.move(*screen.until(lambda drawing: len(drawing.all("line")) == 2).dots()[0])
    expect(screen.page.locator(".tip")).to_contain_text(f"<b>0</b>: {name}")
    screen.press("Keep fit")
    for tab, text in (("Table", "<b>1</b>"), ("Groups", "<b>1</b>"), ("Compare (1)", "<u>")):
        screen.press(tab)
        expect(screen.page.locator(".pane:not(.hidden) table")).to_contain_text(text)
    screen.page.reload()
    screen.press("Export…")
    expect(screen.control("Python")).to_contain_text(name)
    assert screen.page.locator("#app :is(img, b, u, script, i:not(.key i))").count() == 0


def test_a_misspelt_column_is_asked_about_and_mended(screen):
    screen.load("decay.csv", "a*tmie/(k + time)")
    expect(screen.status).to_have_text("check the model")
    screen.press("Write time")
    expect(screen.model).to_have_value("a*time/(k + time)")


def test_successes_without_trials_mark_the_trials_menu(screen):
    screen.load("dead.csv", "expit((x - m)/s)", "x,dead,total\n1,0,9\n2,2,9\n3,5,9\n4,8,9\n5,9,9\n")
    screen.control("Loss").select_option("binomial")
    expect(screen.control("trials")).to_have_attribute("aria-invalid", "true")
    expect(screen.page.locator(".left")).to_contain_text("unless the trials menu gives them")
    screen.control("trials").select_option("total")
    expect(screen.status).to_have_text("converged")
    expect(screen.control("trials")).not_to_have_attribute("aria-invalid", "true")
