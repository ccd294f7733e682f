"""The command's notes, as warnings."""

import inspect
import warnings
from collections.abc import Iterable


def warn_of(notes: Iterable[str], category: type[Warning] = UserWarning) -> None:
    """Warn of each note, at the line that called into this package."""
    for note in notes:
        frame, level = inspect.currentframe(), 1
        while frame and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(note, category, stacklevel=level)
