"""What the user runs: its kind, its code, and the packages and files that it needs."""
