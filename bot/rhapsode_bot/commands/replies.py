"""`rhapsode replies`"""

from typing import Annotated

from cyclopts import App, Parameter

from rhapsode.console import say
from rhapsode.errors import UsageError
from rhapsode_bot.bots.queue import open_queue
from rhapsode_bot.clock import format_time
from rhapsode_bot.commands.queue import ConfigOption
from rhapsode_bot.files.names import CONFIG
from rhapsode_bot.ledger import mentions
from rhapsode_bot.logs import one_line

Person = Annotated[str, Parameter(help="The person, as `replies list` shows them.")]

app = App(name="replies", help="See who asked for no replies, or undo that.")


@app.command(name="list", sort_key=0)
def list_stops(*, config: ConfigOption = CONFIG) -> None:
    """Show who asked a bot to stop answering them."""
    with open_queue(config) as queue:
        stops = mentions.stops(queue.ledger)
    for stop in stops:
        print(f"{one_line(stop.name)}  told {stop.account_name} to stop on {format_time(stop.seen)}")
    if not stops:
        say("Nobody has asked for no replies.")


@app.command(sort_key=1)
def allow(account: Person, /, *, config: ConfigOption = CONFIG) -> None:
    """Answer someone again. Do it only if they did not mean to ask for no replies, or have taken it back."""
    with open_queue(config) as queue:
        stops = [stop for stop in mentions.stops(queue.ledger) if stop.is_by(account)]
        if not stops:
            raise UsageError(f"{one_line(account)} has not said stop. `rhapsode replies list` shows who has.")
        for stop in stops:
            mentions.allow(queue.ledger, stop.account, stop.author)
            say(f"{stop.account_name} may answer {one_line(stop.name)} again.")
