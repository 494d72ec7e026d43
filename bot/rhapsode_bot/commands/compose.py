"""`rhapsode compose`: draft, rank and guard in one step."""

import json as jsonlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import rhapsode
from rhapsode.commands import SyllablesOption
from rhapsode.console import say
from rhapsode.errors import UsageError
from rhapsode_bot.bots.recipe import Recipe
from rhapsode_bot.commands.prune import Nul, Services, limits_for, print_posts
from rhapsode_bot.compose import SECONDS, check_post_count
from rhapsode_bot.files.names import CONFIG


def compose(
    model: Path,
    /,
    *,
    count: int = 1,
    services: Services = (),
    limit: int | None = None,
    prompt: str = "",
    temperature: float | None = None,
    rhyme: str | None = None,
    syllables: SyllablesOption | None = None,
    seed: int | None = None,
    seconds: float = SECONDS,
    json: bool = False,
    nul: Nul = False,
    bot: str | None = None,
    config: Path = CONFIG,
) -> None:
    """Print finished posts from a model. Nothing is sent.

    In a bot's folder they are what that bot would post, unless an option says otherwise.

    Parameters
    ----------
    model
        The model file; .h5 may be left off.
    count
        How many posts.
    services
        Fit this service's limit; may be repeated. Left out, posts fit every service.
    limit
        Fit this many characters.
    prompt
        Words that each post opens with.
    temperature
        Lower is safer and duller, higher is wilder. Left out: the bot's, or 0.7.
    rhyme
        Write stanzas in this rhyme scheme, such as ABAB.
    seed
        The same seed gives the same posts.
    seconds
        About how much CPU time one post may take. A hundred take ten to thirty times that.
    json
        Print JSON, with why each post was chosen.
    nul
        End each post with NUL instead of a blank line.
    bot
        Whose settings to follow. Left out: the only bot, or the first with this model.
    config
        The bots' settings, or their folder.
    """
    check_post_count(count)
    given = {"temperature": temperature, "rhyme": rhyme, "syllables": syllables, "seed": seed}
    chosen: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    with _recipe(config, bot, model, count) as recipe:
        options = replace(recipe.options, **chosen)
        limits = recipe.limits
        if services or limit is not None:
            room = limits[0]  # Each of the bot's limits keeps room for the same prefix and suffix.
            limits = [each.reserving(room.suffix, prefix=room.prefix) for each in limits_for(services, limit)]
        if prompt.strip() and (reason := recipe.guards.objection(prompt)):
            raise UsageError(f"No post may open with that --prompt: it {reason}. Give other words.")
        from rhapsode_bot.bots.writer import Order, write  # It brings NumPy, which --help does not need.

        prompts = Counter([prompt] * count if prompt else recipe.prompts)
        order = Order(limits, options, prompts, keep_prompt=True, seconds=seconds, recent=recipe.recent)
        written = write(rhapsode.load(model), order, recipe.guards)
        posts = [choice._replace(text=recipe.framed(choice.text)) for choice in written]
    if json:
        print(jsonlib.dumps([post.as_json() for post in posts], ensure_ascii=False, indent=2))
    else:
        print_posts([post.text for post in posts], nul=nul)
    if len(posts) < count:
        say(f"The model gave only {len(posts)} of {count} posts. A higher --temperature may give more.")


@contextmanager
def _recipe(config: Path, name: str | None, model: Path, count: int) -> Iterator[Recipe]:
    """The bot's, whose guards need its ledger to stay open. With no bot, the defaults."""
    plain = Recipe.plain(count)
    if not (name or config != CONFIG or CONFIG.exists()):
        yield plain
        return
    # Neither --help nor a folder without a bot should wait for these.
    from rhapsode.modelfile import model_path
    from rhapsode_bot.bots.queue import open_queue

    with open_queue(config) as queue:
        bots = queue.config.bots.values()
        wanted = model_path(model).resolve()
        owners = [bot.name for bot in bots if len(bots) == 1 or model_path(bot.model).resolve() == wanted]
        if not (name or owners):
            say(f"No bot here uses {model}, so no bot's settings hold. Choose one with --bot.")
        yield queue.recipe(name or owners[0], count) if name or owners else plain
