"""Files of pretrained models from the Hugging Face hub, fetched once into its usual cache."""

import hashlib
import re
import shutil
from pathlib import Path

from rhapsode.console import say
from rhapsode.errors import SetupError

_ANNOUNCED = 10**7  # Bytes. A smaller download is over before its message could be read.
_PATIENCE = 10  # Seconds, for the hub's first answer.
_SHA_256 = re.compile("[0-9a-f]{64}")


class NotOnHub(SetupError):
    """The hub cannot be reached, or does not give this file. Nothing was downloaded."""


def cached(model: str, name: str, revision: str | None) -> Path | None:
    """The file, if it has been fetched. This asks no server."""
    from huggingface_hub import try_to_load_from_cache

    try:
        found = try_to_load_from_cache(model, name, revision=revision)
    except ValueError:  # No model can have such a name.
        return None
    return Path(found) if isinstance(found, str) else None


def fetch(model: str, name: str, revision: str | None) -> Path:
    """The file `name` of a model. Without a `revision`, the first one that was fetched is kept."""
    if found := cached(model, name, revision):
        return found
    import httpx2
    from huggingface_hub import (
        constants,
        errors,
        get_hf_file_metadata,
        hf_hub_download,
        hf_hub_url,
        logging,
        utils,
    )

    logging.set_verbosity_error()  # It would add its own advice, and a line for each retry.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:  # With no connection this fails at once, where a download retries for over twenty seconds.
        size = get_hf_file_metadata(hf_hub_url(model, name, revision=revision), timeout=_PATIENCE).size or 0
        Path(constants.HF_HUB_CACHE).mkdir(parents=True, exist_ok=True)
    except errors.GatedRepoError as error:
        raise SetupError(f"{model} is gated. Accept its licence on the hub, and set HF_TOKEN.") from error
    except (OSError, ValueError, ImportError, httpx2.HTTPError) as error:  # A SOCKS proxy needs an import.
        raise NotOnHub(f"{name} of {model} cannot be had from {constants.ENDPOINT}.") from error
    if shutil.disk_usage(constants.HF_HUB_CACHE).free < size:
        raise SetupError(
            f"{model} needs {size / 1e6:,.0f} MB in {constants.HF_HUB_CACHE}, which has less. "
            "Free some space, or set HF_HOME to a folder on another disk."
        )
    if size >= _ANNOUNCED:
        say(f"Downloading {model}, {size / 1e6:,.0f} MB, to {constants.HF_HUB_CACHE}. This happens once.")
    try:
        if size >= _ANNOUNCED:
            path = Path(hf_hub_download(model, name, revision=revision))
        else:
            with utils.disable_progress_bars():
                path = Path(hf_hub_download(model, name, revision=revision))
    except (OSError, RuntimeError, httpx2.HTTPError) as error:  # The Xet client raises RuntimeError.
        raise SetupError(
            f"The download of {model} broke off. Check the connection, and run this again."
        ) from error
    verify(path)
    return path


def verify(path: Path) -> None:
    """Delete a large file of the cache if it is damaged. The cache names such a file by its SHA-256."""
    if not (path.is_symlink() and _SHA_256.fullmatch(path.readlink().name)):
        return
    named = path.parent / path.readlink()  # It may link on to a store that names files by another hash.
    with path.open("rb") as stream:
        if hashlib.file_digest(stream, "sha256").hexdigest() == named.name:
            return
    for each in (path.resolve(), named, path):
        each.unlink(missing_ok=True)
    raise SetupError(f"{path} was damaged, and has been deleted. Run this again to download it afresh.")
