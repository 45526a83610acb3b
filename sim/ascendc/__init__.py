"""The Ascend C API on the host: its headers, its engine, and the Python that drives them."""
