"""`gradfit compare`: which of two saved fits the data favour."""

import gradfit
from gradfit.cli import commands
from gradfit.cli.terminal import say, say_json


def run_compare(command: commands.Compare) -> bool:
    found = gradfit.compare(gradfit.load(command.first), gradfit.load(command.second))
    sentence = found.sentence_on(command.first, command.second)
    if command.json:
        say_json(found._asdict() | {"sentence": sentence})
    else:
        say(sentence)
    return True
