"""Which of the things that differ across a boundary carries the change."""
