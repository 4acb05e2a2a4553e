import re

import typer.main
from typer.testing import CliRunner

from memsteward_syncd.cli.app import build_app


def help_of(*words):
    return CliRunner().invoke(build_app(), [*words, "--help"]).output


def test_the_first_screen_describes_a_dozen_commands_and_names_every_one():
    screen = help_of()
    described = screen[screen.index("Commands") : screen.index("Groups")]
    assert len(re.findall(r"^│ \w", described, re.M)) == 12
    assert set(typer.main.get_command(build_app()).commands) <= set(re.findall(r"[\w-]+", screen))


def test_flags_show_no_type():
    for words in ((), ("search",), ("task", "list")):
        assert "--help" in help_of(*words)
        assert "<bool>" not in help_of(*words)
