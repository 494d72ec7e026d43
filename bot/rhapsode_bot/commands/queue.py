"""`rhapsode queue`"""

import json as jsonlib
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from rhapsode.console import say
from rhapsode.errors import RhapsodeError
from rhapsode_bot.bots.health import check_health, what_to_do
from rhapsode_bot.bots.queue import PostQueue, Resolution, open_queue
from rhapsode_bot.clock import format_time
from rhapsode_bot.files.names import CONFIG
from rhapsode_bot.ledger.posts import Entry
from rhapsode_bot.logs import one_line

ConfigOption = Annotated[Path, Parameter(help="The bots' settings, or their folder.")]
BotOption = Annotated[str | None, Parameter(help="The bot, when there are several.")]
PostId = Annotated[int, Parameter(help="The post's number, from `queue list`.")]
PostIds = Annotated[list[int], Parameter(help="The posts' numbers, from `queue list`.")]
Text = Annotated[str, Parameter(help="The words. Put -- before a text that starts with a dash.")]

app = App(name="queue", help="List, add and review posts.", default_parameter=Parameter(negative=()))


@app.command(name="list", sort_key=0)
def list_posts(
    *, all: bool = False, json: bool = False, bot: BotOption = None, config: ConfigOption = CONFIG
) -> None:
    """Show the posts that wait for review, a slot or a decision.

    Parameters
    ----------
    all
        Show the finished ones too.
    json
        Print JSON.
    """
    with open_queue(config) as queue:
        entries = queue.everything(bot) if all else queue.waiting(bot)
    if json:
        print(jsonlib.dumps([entry.as_json() for entry in entries], ensure_ascii=False, indent=2))
    elif entries:
        print("\n\n".join(map(_card, entries)))
    else:
        say("There are no posts yet." if all else "Nothing is waiting. --all shows the finished posts.")


@app.command(sort_key=1)
def add(text: Text, /, *, bot: BotOption = None, config: ConfigOption = CONFIG) -> None:
    """Queue a post of your own for the next free slot, and print its number."""
    with open_queue(config) as queue:
        entry = queue.add(text, bot)
        print(entry.id)
        _tell_queued(entry)
        _tell_when(queue, [entry])


@app.command(sort_key=2)
def approve(ids: PostIds, /, *, bot: BotOption = None, config: ConfigOption = CONFIG) -> None:
    """Let candidates go out, one a slot."""
    with open_queue(config) as queue:
        entries = [queue.get(post, bot) for post in ids]
        for entry in entries:
            _tell_queued(queue.approve(entry.id))
        _tell_when(queue, entries)


@app.command(sort_key=3)
def edit(id: PostId, text: Text, /, *, bot: BotOption = None, config: ConfigOption = CONFIG) -> None:
    """Replace the text of a post that has not been sent."""
    with open_queue(config) as queue:
        entry = queue.edit(queue.get(id, bot).id, text)
    say(f"Post {id} is edited." + (" It still has to be approved." if entry.stage == "candidate" else ""))


@app.command(sort_key=4)
def reject(ids: PostIds, /, *, bot: BotOption = None, config: ConfigOption = CONFIG) -> None:
    """Drop posts that are on no service."""
    with open_queue(config) as queue:
        for entry in [queue.get(post, bot) for post in ids]:
            say(f"Post {queue.reject(entry.id).id} is rejected.")


@app.command(sort_key=5)
def more(count: int = 3, /, *, bot: BotOption = None, config: ConfigOption = CONFIG) -> None:
    """Have the model write new candidates.

    Parameters
    ----------
    count
        How many.
    """
    with open_queue(config) as queue:
        print("\n\n".join(map(_card, queue.more(bot, count))))


@app.command(sort_key=6)
def resolve(
    id: PostId,
    verdict: Resolution,
    /,
    *,
    service: str | None = None,
    bot: BotOption = None,
    config: ConfigOption = CONFIG,
) -> None:
    """Settle a held or refused delivery, once you have looked at the account.

    Parameters
    ----------
    verdict
        sent: it is there. resend: it is not, so send it again. skip: give it up.
    service
        Which delivery, when the post has several to settle.
    """
    with open_queue(config) as queue:
        entry = queue.resolve(queue.get(id, bot).id, verdict, service)
    say(_heading(entry))
    if verdict == "resend" and entry.bot is None:
        say("It belongs to the pipe: `rhapsode post --resume` sends it.")


@app.command(sort_key=7)
def retract(id: PostId, /, *, bot: BotOption = None, config: ConfigOption = CONFIG) -> None:
    """Delete a post from every service that has it. Its text is never offered again."""
    with open_queue(config) as queue:
        entry = queue.retract(queue.get(id, bot).id)
    left = []
    for each in entry.deliveries:
        if each.state == "retracted":
            say(f"Post {id} is deleted from {each.service}.")
        elif each.state == "unknown":
            left.append(
                f"Post {id} may yet land on {each.service}. A daemon deletes it if it does,"
                " or run this again in a few minutes."
            )
        elif advice := what_to_do(entry, each):
            left.append(advice)
        else:
            say(f"Post {id} is not on {each.service}, and will not be sent there.")
    if left:
        raise RhapsodeError(one_line(" ".join(left)))


def _tell_queued(entry: Entry) -> None:
    if entry.deliveries:
        say(f"Post {entry.id} is queued for {', '.join(each.service for each in entry.deliveries)}.")
    else:
        say(f"Post {entry.id} is queued. {entry.bot} has no post_to, so its slot will only rehearse it.")


def _tell_when(queue: PostQueue, entries: list[Entry]) -> None:
    health, names = (
        check_health(queue.config, queue.ledger),
        {entry.bot for entry in entries if not entry.reply},
    )
    for bot in health.bots:
        if bot.name in names:
            when = format_time(bot.next_slot.timestamp(), bot.next_slot.tzinfo)
            sender = "" if health.alive else " No daemon is running: `rhapsode run` sends the queue."
            say(f"{bot.name} posts one a slot, and its next slot is at {when}.{sender}")


def _heading(entry: Entry) -> str:
    states = ", ".join(f"{each.service}: {each.state}" for each in entry.deliveries)
    answer = f" (a reply to {one_line(entry.reply.author)})" if entry.reply else ""
    return f"{entry.id}  {entry.bot or 'pipe'}  {states or entry.stage}{answer}"


def _card(entry: Entry) -> str:
    notes = [
        f"[{each.service}: {each.url or each.detail}]" for each in entry.deliveries if each.url or each.detail
    ]
    if entry.stage == "candidate" and entry.reason:
        notes.append(f"[{entry.reason}]")
    return "\n".join(
        [_heading(entry), *(f"    {one_line(line)}" for line in entry.text.splitlines() + notes)]
    )
