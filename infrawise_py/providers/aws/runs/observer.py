"""How a caller follows a run."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Observer:
    progress: Callable[[int, int, str], None] = lambda done, total, unit: None
    notice: Callable[[str], None] = lambda text: None
