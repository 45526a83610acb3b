"""Reads users' pages, MRI scans and point clouds. A bad file ends the run with one line."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each reader has many kinds of its own
        reason = getattr(error, "strerror", None) or str(error)
        sys.exit(f"Cannot use {path}: {' '.join(reason.split())}")
