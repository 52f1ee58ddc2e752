"""Slurm: what the user asks of it, its commands, and the folder that a job is reached through."""
