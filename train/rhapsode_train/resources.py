"""Whether there is room to fine-tune a base. The kernel kills a process that is too large without a word."""

import shutil
from pathlib import Path

from rhapsode.errors import SetupError
from rhapsode_train.bases import SMALLER

# Measured with float32 products, which take the most.
_FIXED_MEMORY, _MEMORY_A_PARAMETER = 2.6e9, 9.0  # Bytes.
_DISK_A_PARAMETER = 2.2  # Bytes: a checkpoint is written beside the one before.
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_room(parameters: int, folder: Path) -> None:
    memory, disk = _FIXED_MEMORY + _MEMORY_A_PARAMETER * parameters, _DISK_A_PARAMETER * parameters
    smaller = f"or use a smaller base (--base {SMALLER}) or none (--encoding features)."
    if (free := _free_memory()) < memory:
        raise SetupError(
            f"This base needs {memory / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free. "
            f"Close other programs, {smaller}"
        )
    if (free := shutil.disk_usage(folder).free) < disk:
        raise SetupError(
            f"This base needs {disk / 1e6:,.0f} MB in {folder.resolve()}, and {free / 1e6:,.0f} MB is free. "
            f"Free some space, {smaller}"
        )


def _free_memory() -> int:
    import psutil

    free = psutil.virtual_memory().available + psutil.swap_memory().free
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(free, int(limit)) if limit.isdigit() else free
