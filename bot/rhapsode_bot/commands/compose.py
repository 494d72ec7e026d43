"""`rhapsode compose`: sample, prune and guard in one step."""

from pathlib import Path

import rhapsode
from rhapsode.commands import SyllablesOption
from rhapsode.console import say
from rhapsode.errors import UsageError
from rhapsode.sampling.options import SamplingOptions
from rhapsode_bot.commands.prune import Nul, Services, limits_for, print_posts
from rhapsode_bot.compose import compose as compose_posts
from rhapsode_bot.guards import Guards


def compose(
    model: Path,
    /,
    *,
    count: int = 1,
    services: Services = (),
    limit: int | None = None,
    prompt: str = "",
    temperature: float = SamplingOptions.temperature,
    rhyme: str = SamplingOptions.rhyme,
    syllables: SyllablesOption = SamplingOptions.syllables,
    seed: int | None = None,
    nul: Nul = False,
) -> None:
    """Print finished posts from a model. Nothing is sent.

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
        Lower is safer and duller, higher is wilder.
    rhyme
        Write stanzas in this rhyme scheme, such as ABAB.
    seed
        The same seed gives the same posts.
    nul
        End each post with NUL instead of a blank line.
    """
    limits = limits_for(services, limit)
    options = SamplingOptions(temperature=temperature, rhyme=rhyme, syllables=syllables, seed=seed)
    if prompt.strip() and (reason := Guards().objection(prompt)):
        raise UsageError(f"No post may open with that --prompt: it {reason}. Give other words.")
    posts = compose_posts(
        rhapsode.load(model), limits, Guards(), count=count, prompt=prompt, keep_prompt=True, options=options
    )
    print_posts(posts, nul=nul)
    if len(posts) < count:
        say(f"The model gave only {len(posts)} of {count} posts. A higher --temperature may give more.")
