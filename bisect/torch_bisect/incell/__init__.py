"""Scripts that run inside a cell: the standard library and torch only, Python 3.6 and later."""
