"""Run one command in one cell."""
