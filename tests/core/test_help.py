import subprocess
import sys

from rhapsode.__main__ import _COMMANDS, _CORPUS_COMMANDS

EVERY_HELP = """
import sys
from rhapsode.__main__ import main
statuses = {main([*command.split(), "--help"]) for command in sys.argv[1:]}
print(*statuses, *sys.modules, file=sys.stderr)
"""


def test_no_help_waits_for_a_heavy_library():
    commands = ["", *_COMMANDS, *(f"corpus {name}" for name in _CORPUS_COMMANDS)]
    ran = subprocess.run([sys.executable, "-c", EVERY_HELP, *commands], capture_output=True, text=True)
    status, *modules = ran.stderr.split()
    assert (status, ran.stdout.count("Usage: ")) == ("0", len(commands))
    assert not {"tensorflow", "keras", "numpy", "requests", "bs4", "chardet", "flask"} & set(modules)


def test_a_command_describes_itself_more_fully_than_the_list_does(cli):
    assert "Samples in, posts out." in cli("--help").out
    assert "NUL" in cli("post", "--help").out


def test_only_a_default_that_says_something_is_shown(cli):
    shown = " ".join(cli("report", "--help").out.replace("│", "").split())
    assert shown.count("[default:") == 2
    assert "[default: 0.4 0.7 1.0]" in shown and "[default: 0]" in shown
