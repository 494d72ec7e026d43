"""`rhapsode report`"""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import rhapsode
from rhapsode.console import say
from rhapsode.errors import UsageError
from rhapsode.text.normalising import normalise


def report(
    models: Annotated[list[Path], Parameter(name="MODEL")],
    /,
    *,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    temperature: tuple[float, ...] = (0.4, 0.7, 1.0),
    prompt: str = "",
    seed: int = 0,
) -> None:
    """Write one HTML page with the models' curves, figures and samples.

    Parameters
    ----------
    models
        The model files; .h5 may be left off.
    output
        The page to write. Left out: NAME-report.html for one model, models-report.html for several.
    temperature
        Show a sample at this temperature; may be repeated.
    prompt
        Text that every sample continues.
    seed
        The same number gives the same samples.
    """
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from rhapsode.report import contents  # With NumPy, which --help should not wait for.

    paths = contents.named(models)
    output = output or Path(f"{next(iter(paths)) if len(paths) == 1 else 'models'}-report.html")
    if output.suffix.lower() not in (".html", ".htm"):  # A slip must not write over a model or a corpus.
        raise UsageError(f"{output} is not the name of a page. Give --output a name that ends in .html.")
    loaded = {name: rhapsode.load(path) for name, path in paths.items()}
    output.parent.mkdir(parents=True, exist_ok=True)
    pages = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    page = pages.get_template("report.html").render(
        style=(files(__package__) / "static/page.css").read_text(encoding="utf-8"),
        comparisons=contents.compare(loaded),
        prompt=normalise(prompt),
        corpora={name: contents.repetition_of_corpus(model) for name, model in loaded.items()},
        samples={name: contents.samples(model, temperature, prompt, seed) for name, model in loaded.items()},
    )
    output.write_text(page, encoding="utf-8")
    say(f"Wrote {output}. Open it in a browser.")
