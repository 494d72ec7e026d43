"""Writes posts from a model: here, or in a child process that takes a large model's memory with it.

The two processes exchange pickles over the child's standard input and output. The child asks whether a
text is a repeat, as only the parent has the ledger, and ends as soon as its input closes.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any

import rhapsode
from rhapsode.errors import RhapsodeError
from rhapsode.model import Model
from rhapsode.sampling.options import SamplingOptions
from rhapsode_bot.compose import SECONDS, Choice, NothingToPost, choose_posts
from rhapsode_bot.delivery.post_settings import PostSettings
from rhapsode_bot.guards import Guards
from rhapsode_bot.lengths import Limit
from rhapsode_bot.logs import explain
from rhapsode_bot.repeats import repeat_key

# -P keeps the bot's folder off the import path.
_CHILD = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
_SECONDS_A_POST = 240.0


@dataclass(frozen=True)
class Order:
    limits: list[Limit]
    options: SamplingOptions
    prompts: Mapping[str, int]  # How many posts from each.
    keep_prompt: bool
    seconds: float = SECONDS  # Of CPU time, for one post.
    recent: Sequence[str] = ()  # Posts that the new ones should not sound like.


def write(model: Model, order: Order, guards: Guards) -> list[Choice]:
    """At least one post, or a RhapsodeError that says why there is none."""
    written: dict[str, Choice] = {}
    failures = []
    guards = guards.with_repeats(lambda text: repeat_key(text) in written)
    for prompt, count in order.prompts.items():
        try:
            choices = choose_posts(
                model,
                order.limits,
                guards,
                count=count,
                prompt=prompt,
                keep_prompt=order.keep_prompt,
                options=order.options,
                seconds=order.seconds,
                recent=[*order.recent, *(each.text for each in written.values())],
            )
        except NothingToPost as error:
            failures.append(
                f'With the prompt "{prompt}": {error}' if prompt and order.keep_prompt else str(error)
            )
        else:
            written |= {repeat_key(choice.text): choice for choice in choices}
    if not written:
        raise RhapsodeError(failures[0])
    return list(written.values())


def write_in_child(
    path: Path, order: Order, settings: PostSettings, is_repeat: Callable[[str], bool]
) -> list[Choice]:
    """As `write`, with the model at `path` and the guards of these settings."""
    seconds = _SECONDS_A_POST * sum(order.prompts.values())
    # In a session of its own, the child does not get the terminal's signals. Its errors may hold anything.
    child = subprocess.Popen(
        _CHILD,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        env=os.environ | {"HF_HUB_OFFLINE": "1"},
    )
    assert child.stdin and child.stdout
    timer = threading.Timer(seconds, child.kill)
    timer.daemon = True
    timer.start()
    try:
        _send(child.stdin, (path, order, settings))
        while isinstance(message := pickle.load(child.stdout), str):
            _send(child.stdin, is_repeat(message))
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        child.wait()
        raise RhapsodeError(
            f"The process that writes from {path} was killed, or ran past its {seconds:.0f} s."
            " Free some memory, or use a smaller model."
        ) from None
    finally:
        timer.cancel()
        child.kill()
        child.wait()
        child.stdout.close()
        with suppress(BrokenPipeError):
            child.stdin.close()
    if isinstance(message, RhapsodeError):
        raise message
    return list(message)


def serve() -> None:
    """The child's side."""
    # systemd signals the whole service. The parent must stop first, or it would take the slot for empty.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    to_parent = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not come between the pickles.
    from_parent: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                from_parent.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    def is_repeat(text: str) -> bool:
        _send(to_parent, text)
        return bool(from_parent.get())

    threading.Thread(target=listen, daemon=True).start()
    path, order, settings = from_parent.get()
    try:
        model = rhapsode.load(path)
        if model.training.running:
            raise RhapsodeError(f"{path} is still being trained. Wait, or finish it with --resume.")
        _send(to_parent, write(model, order, settings.guards(is_repeat=is_repeat)))
    except Exception as error:
        _send(to_parent, RhapsodeError(explain(error)))
    os._exit(0)  # Python would abort at exit, on the input that `listen` is reading.


def _send(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()
