"""The build backend: setuptools', made to compile against the torch that is already installed.

pip builds in isolation, hiding the packages of the environment that it installs into. Asking it
for torch would download gigabytes, and perhaps another version than the one we have to match.
"""

from __future__ import annotations

import importlib.util
import site
import sys
from typing import Any

from setuptools import build_meta
from setuptools.build_meta import *  # noqa: F403

OLDEST_TORCH = "torch>=2.7.1"

# Last on the path, so that the build's own setuptools and ninja still come first.
if site.ENABLE_USER_SITE:
    sys.path.append(site.getusersitepackages())
sys.path.extend(site.getsitepackages())


def _missing_torch() -> list[str]:
    return [] if importlib.util.find_spec("torch") else [OLDEST_TORCH]


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    return [*build_meta.get_requires_for_build_wheel(config_settings), *_missing_torch()]


def get_requires_for_build_editable(config_settings: Any = None) -> list[str]:
    return [*build_meta.get_requires_for_build_editable(config_settings), *_missing_torch()]
