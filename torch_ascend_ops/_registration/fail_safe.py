"""Keeps a private API that a later torch has moved from breaking the programs that import us."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_reported: set[str] = set()


def report(consequence: str, cause: object) -> None:
    """Warns, once for each consequence."""
    if consequence not in _reported:
        _reported.add(consequence)
        warnings.warn(
            f"torch_ascend_ops does not know a private API of torch {torch.__version__}, so "
            f"{consequence}. Upgrade torch_ascend_ops. ({cause})",
            stacklevel=2,
        )


@contextmanager
def fail_safe(consequence: str) -> Iterator[None]:
    """Leaves the block, with a warning, where a name is gone or takes other arguments."""
    try:
        yield
    except (ImportError, AttributeError, TypeError) as error:
        report(consequence, error)
