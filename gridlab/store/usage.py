"""How much room a store takes."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path


def bytes_by_folder(root: Path) -> Counter[str]:
    """For each name directly in the store: a stage, `models`, `prefect` and so on."""
    sizes = Counter[str]()
    for folder, _, names in os.walk(root):
        for file in (Path(folder, name) for name in names):
            with suppress(FileNotFoundError):  # a draft of a run that is going
                sizes[file.relative_to(root).parts[0]] += file.lstat().st_size
    return sizes
