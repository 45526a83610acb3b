"""Builds the native libraries against the installed torch. Not part of the wheel."""
