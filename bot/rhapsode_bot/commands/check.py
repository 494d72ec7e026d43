"""`rhapsode check`: everything that a slot needs, short of posting."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import rhapsode
from rhapsode.errors import RhapsodeError, SetupError
from rhapsode_bot import services
from rhapsode_bot.bots import marks
from rhapsode_bot.bots.recipe import next_prompts
from rhapsode_bot.clock import format_time
from rhapsode_bot.compose import compose
from rhapsode_bot.config import DEMO, BotConfig, Config, load_config
from rhapsode_bot.credentials import Credentials, read_credentials
from rhapsode_bot.delivery.post_settings import PostSettings
from rhapsode_bot.files.names import CONFIG
from rhapsode_bot.guards import harm
from rhapsode_bot.ledger import Ledger, LedgerError
from rhapsode_bot.lengths import Limit
from rhapsode_bot.lengths.entities import links
from rhapsode_bot.logs import explain, one_line
from rhapsode_bot.services.base import LOGIN

_SLOTS = 5
_HOURS_A_MONTH = 30 * 24
_X_READ = 10 * 0.001  # Dollars, for the account's ten latest posts.


@dataclass
class _Report:
    faults: list[str] = field(default_factory=list)

    def line(self, subject: str, text: str) -> None:
        print(f"  {subject:<12}{one_line(text)}", flush=True)

    @contextmanager
    def checking(self, subject: str) -> Iterator[None]:
        """One fault does not hide the next."""
        try:
            yield
        except (RhapsodeError, OSError) as error:
            self.faults.append(explain(error))
            self.line(subject, f"FAILED: {explain(error)}")


def check(*, config: Path = CONFIG, bot: str | None = None) -> None:
    """Prove the config, the models and the credentials, and show the next slots. Nothing is posted.

    Parameters
    ----------
    config
        The config, or its folder.
    bot
        Check this bot alone.
    """
    loaded = load_config(config)
    report = _Report()
    bots = [loaded.bot(bot)] if bot else list(loaded.bots.values())
    for each in bots:
        print(f"{each.name}:", f"posts to {', '.join(each.post_to)}" if each.post_to else "rehearses")
        _check_bot(loaded, each, report, datetime.now(UTC))
    if report.faults:
        more = f" {len(report.faults) - 1} more failed." if report.faults[1:] else ""
        raise SetupError(report.faults[0] + more)
    rehearsal = "" if any(each.post_to for each in bots) else ", which will only log the posts"
    print(f"All is in order. Start with `rhapsode run`{rehearsal}.")


def _check_bot(config: Config, bot: BotConfig, report: _Report, now: datetime) -> None:
    limits = {name: services.LIMITS[name] for name in bot.post_to}
    with report.checking("credentials"):
        credentials = read_credentials(bot.credentials)
        # A bot that rehearses is about to go live with the accounts that it has.
        names = bot.post_to or services.configured(credentials)
        for name in names:
            with report.checking(name):
                limit = _prove_account(name, credentials, bot, report)
                if bot.post_to:
                    limits[name] = limit
        if not bot.post_to:
            report.line("to go live", bot.going_live(names) if names else f"run {LOGIN}")
    with report.checking("model"):
        _prove_model(
            bot,
            PostSettings.of(bot, config.folder),
            list(limits.values()),
            _next_prompt(config, bot, now),
            report,
        )
    with report.checking("ledger"):
        for number, slot in enumerate(bot.schedule.upcoming(_mark(config, bot), now, _SLOTS)):
            when = format_time(slot.timestamp(), bot.schedule.zone)
            report.line("" if number else "next slots", f"{slot:%a} {when}{' (now)' if slot <= now else ''}")
    monthly = bot.schedule.posts_a_month(now)
    for cost in _costs(bot, monthly):
        report.line("cost", cost)
    for warning in _warnings(bot, monthly):
        report.line("warning", warning)


def _prove_account(name: str, credentials: Credentials, bot: BotConfig, report: _Report) -> Limit:
    service = services.connect(name, credentials, bot.timeout)
    account, limit = service.account(), service.limit()
    report.line(name, f"{account.name}, posts of up to {limit.size:,}")
    for warning in service.check(replies=bot.replies):
        report.line("warning", warning)
    return limit


def _prove_model(
    bot: BotConfig, settings: PostSettings, limits: list[Limit], prompt: str, report: _Report
) -> None:
    model = rhapsode.load(bot.model)
    _fetch_classifier(report)
    text_limits, guards = settings.text_limits(limits), settings.guards()
    (text,) = compose(model, text_limits, guards, prompt=prompt, keep_prompt=True, options=bot.sampling)
    report.line("model", str(bot.model))
    report.line("it writes", settings.framed(text))


def _fetch_classifier(report: _Report) -> None:
    """A bot can post without it, so its absence is a warning."""
    try:
        if harm.unavailable():
            harm.prepare()
    except (RhapsodeError, OSError) as error:
        report.line("warning", f"only word lists guard against hate and threats. {explain(error)}")


def _next_prompt(config: Config, bot: BotConfig, now: datetime) -> str:
    with suppress(LedgerError):  # It has a line of its own.
        if config.ledger.exists():
            with Ledger(config.folder) as ledger:
                return next_prompts(ledger, bot, 1)[0]
    return bot.prompts.at(0, now.astimezone(bot.schedule.zone))


def _mark(config: Config, bot: BotConfig) -> datetime | None:
    if not config.ledger.exists():  # Opening one would create it.
        return None
    with Ledger(config.folder) as ledger:
        ledger.verify()
        return marks.read(ledger, bot)


def _costs(bot: BotConfig, monthly: float) -> Iterator[str]:
    for name in bot.post_to:
        provider = services.provider(name)
        if (
            price := provider.dollars_with_link
            if links(f"{bot.prefix} {bot.suffix}")
            else provider.dollars_a_post
        ):
            yield f"{name}: about ${monthly * price:,.2f} a month, for {monthly:,.0f} posts at ${price:g}"
        if name == "x":
            yield (
                f"x: up to ${_X_READ:.2f} to read 10 posts, at each start of the daemon and each due"
                f" `run --once` (${monthly * _X_READ:,.2f} a month that way)"
            )


def _warnings(bot: BotConfig, monthly: float) -> Iterator[str]:
    others = " and ".join(name for name in bot.post_to if name != "mastodon")
    if "mastodon" in bot.post_to and bot.visibility == "public" and round(monthly) > _HOURS_A_MONTH:
        yield 'most Mastodon servers allow a bot one public post an hour. Use visibility = "unlisted".'
    if others and (bot.visibility == "private" or bot.content_warning):
        yield f"visibility and content_warning hold on Mastodon only. On {others} anyone may see the posts."
    if bot.replies and "x" in bot.post_to:
        yield "there will be no replies on X, which must approve each bot that generates them."
    if bot.model.stem == DEMO:
        yield "this is the demo's model, which each `make demo` replaces. Train your own, and change `model`."
    if bot.credentials.exists() and bot.credentials.stat().st_mode & 0o044:
        yield f"others on this machine can read your keys. Run: chmod 600 {bot.credentials}"
