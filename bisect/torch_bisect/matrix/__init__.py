"""Flags and YAML become an ordered list of cells."""
