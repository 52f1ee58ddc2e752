"""Find the PyTorch release where a script broke, or was fixed."""
