"""The browser's own controls as NiceGUI elements. Text is always set as text, never as markup."""

from collections.abc import Callable, Sequence
from typing import Any, Self

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement

Options = Sequence[tuple[str, str]]  # each one's value and label


class Control(ui.element):
    """An element that tells the browser only of what has changed."""

    def set(self, **attributes: Any) -> Self:
        """`aria_label` stands for aria-label. None removes an attribute."""
        for key, value in attributes.items():
            name = key.rstrip("_").replace("_", "-")
            if self._props.get(name) != value:
                self._props.set_optional(name, value)
        return self

    def flag(self, name: str, is_on: Any) -> None:
        """Adds or removes a class."""
        if bool(is_on) != (name in self.classes):
            self.classes(toggle=name)


class Tag(Control, TextElement):
    def __init__(self, name: str, classes: str = "", text: str = "", **attributes: Any) -> None:
        super().__init__(tag=name, text=text)
        self.classes(classes).set(**attributes)
        self._key: Any = self

    def say(self, text: str) -> None:
        """It takes no room while it has nothing to say."""
        self.text, self.visible = text, bool(text)

    def fill(self, key: Any, build: Callable[[], Any]) -> None:
        """Builds its children again if the `key` differs from the last. Otherwise they keep their focus."""
        if key != self._key:
            self._key = key
            with self.clear():
                build()


class Typed(Control):
    """A control whose text both the user and the server may change."""

    def __init__(self, **attributes: Any) -> None:
        super().__init__()
        self.text = ""
        self.set(text="", version=0, **attributes)

    def hear(self, event: str, action: Callable[[str], Any], throttle: float = 0) -> Self:
        def heard(message: Any) -> None:
            self.text = str(message.args)
            action(self.text)

        return self.on(event, heard, throttle=throttle)

    def show(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self.set(text=text, version=self._props["version"] + 1)


class Field(Typed, component="../static/field.js"):
    """One line, or a slider. It is "typed" at each change, and "committed" by Enter or by leaving it."""


class Editor(Typed, component="../static/editor.js"):
    """The model's text. It is "typed" at each change."""


class Choice(Control, component="../static/choice.js"):
    def show(self, options: Options, chosen: str) -> None:
        self.set(options=[list(option) for option in options], chosen=chosen)


class Dialog(Tag):
    """The browser keeps the focus inside it, and closes it on Escape."""

    def __init__(self, title: str, classes: str = "") -> None:
        super().__init__("dialog", classes, aria_label=title)
        with self, Tag("header"):
            Tag("h2", text=title)
            Tag("button", "quiet", "Close").on(
                "click", js_handler="(event) => event.target.closest('dialog').close()"
            )

    def open(self) -> None:
        self.run_method("showModal")

    def close(self) -> None:
        self.run_method("close")
