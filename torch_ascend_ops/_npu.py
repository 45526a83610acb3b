"""Loads the NPU build, where there is one."""


def load() -> None:
    """Loads the adapter if torch_npu and the NPU build are both present."""


def unavailable_reason() -> str | None:
    return "this install has no NPU build"
