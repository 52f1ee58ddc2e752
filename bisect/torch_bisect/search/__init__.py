"""The trials so far give the next position to try, or a verdict."""
