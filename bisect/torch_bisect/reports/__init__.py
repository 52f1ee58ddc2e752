"""A run as text or JSON, from its journal alone."""
