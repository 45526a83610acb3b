"""One module for each op: its public function, and its declaration (see `_declaration.py`)."""
