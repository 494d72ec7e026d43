"""Names the commands. Each is imported only when it is run, which keeps start-up short."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import Any

from cyclopts import App, CycloptsError, Parameter, UnusedCliTokensError

from rhapsode.console import say
from rhapsode.errors import RhapsodeError

_COMMANDS = {
    "train": ("rhapsode_train.command:train", "Learn a corpus and write a model file."),
    "eval": ("rhapsode_corpora.commands.eval:evaluate", "Score a model on a text, in bits a character."),
    "sample": ("rhapsode.commands:sample", "Print raw text from a model."),
    "report": ("rhapsode.report.command:report", "Write a page that compares models."),
    "prune": ("rhapsode_bot.commands.prune:prune", "Samples in, best parts out."),
    "compose": ("rhapsode_bot.commands.compose:compose", "Print finished posts from a model."),
    "post": ("rhapsode_bot.commands.post:post", "Samples in, posts out."),
    "init": ("rhapsode_bot.commands.init:init", "Write a config that rehearses."),
    "login": ("rhapsode_bot.commands.login:login", "Connect an account."),
    "check": ("rhapsode_bot.commands.check:check", "Prove the set-up without posting."),
    "run": ("rhapsode_bot.commands.run:run", "Post on a schedule."),
    "status": ("rhapsode_bot.commands.status:status", "Say how the bots are doing."),
    "queue": ("rhapsode_bot.commands.queue:app", "List, add and review posts."),
    "replies": ("rhapsode_bot.commands.replies:app", "See who asked for no replies, or undo that."),
    "web": ("rhapsode_bot.commands.web:web", "Try models and review posts in a browser."),
}
_CORPUS_COMMANDS = {
    "text": ("rhapsode_corpora.commands.corpus:text", "Print exactly what a model would learn from."),
    "stats": ("rhapsode_corpora.commands.corpus:stats", "Size, alphabet, authors and repetition."),
    "grid": ("rhapsode_corpora.commands.corpus:grid", "Draw which words repeat."),
    "timeline": ("rhapsode_bot.commands.timeline:timeline", "Fetch your own public posts."),
    "playlist": ("rhapsode_corpora.commands.corpus:playlist", "Fetch the lyrics of your playlists."),
}
_TRAIN_RNN_USAGE = """\
Usage: train-rnn.py --train PREFIX CORPUS [options]     writes PREFIX.h5
       train-rnn.py --predict MODEL SEEDS [options]     prints samples, each ended by NUL
Add --help to either for its options."""


def _app(name: str, summary: str, commands: dict[str, tuple[str, str]], arguments: Sequence[str]) -> App:
    """A list of commands shows their lines, and imports nothing. The chosen one shows its own docstring."""
    every = Parameter(negative=(), show_default=_as_default)
    app = App(name=name, help=summary, help_format="plaintext", default_parameter=every)
    for order, (command, (target, line)) in enumerate(commands.items()):
        app.command(target, name=command, help=None if command in arguments[:1] else line, sort_key=order)
    return app


def _as_default(value: object) -> Any:
    """How help shows a default: not at all for a flag that is off, or an option that is empty."""
    if value is False or value in (None, "", ()):
        return None
    return " ".join(map(str, value)) if isinstance(value, tuple) else str(value)


def _run(app: App, arguments: Sequence[str]) -> int:
    atexit.register(gc.freeze)  # Python's last search for garbage would add 40 ms to every command.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Whatever the locale, the next program expects UTF-8.
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        status = app(arguments, exit_on_error=False, print_error=False, result_action="return_value")
        sys.stdout.flush()
    except UnusedCliTokensError as error:
        extra = " ".join(error.unused_tokens or ())
        say(f'rhapsode: This command has no place for "{extra}". Is an option\'s name missing? See --help.')
        return 2
    except CycloptsError as error:
        say(f"rhapsode: {' '.join(str(error).split())} See --help.")
        return 2
    except RhapsodeError as error:
        say(f"rhapsode: {error}")
        return 1
    except BrokenPipeError:
        # The reader has what it wanted. Python flushes once more at exit, so give it somewhere to write.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        fault = error.strerror or error
        say(f"rhapsode: {where}{fault}. Check the path, its permissions and the free space.")
        return 1
    except KeyboardInterrupt:
        return 130
    return status or 0


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, which returns its exit status or nothing."""
    arguments = sys.argv[1:] if arguments is None else arguments
    app = _app("rhapsode", "Learn the voice of a corpus and post new lines in it.", _COMMANDS, arguments)
    app.command(_app("corpus", "Look at a corpus, or fetch one.", _CORPUS_COMMANDS, arguments[1:]))
    return _run(app, arguments)


def train_rnn() -> int:
    mode, *arguments = sys.argv[1:] or [""]
    if mode == "--train":
        return main(["train", "--from-nothing", *arguments])
    if mode == "--predict":
        predict = {mode: ("rhapsode_corpora.commands.predict:predict", "Continue the seeds.")}
        return _run(_app("train-rnn.py", "", predict, [mode]), [mode, *arguments])
    if mode in ("-h", "--help"):
        print(_TRAIN_RNN_USAGE)
        return 0
    say(_TRAIN_RNN_USAGE)
    return 2


def twitter() -> int:
    return main(["post", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
