"""`python -m builder` builds the core and CPU libraries in place."""

from .libraries import build

build()
