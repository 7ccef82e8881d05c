"""Environments. Nothing here imports a network or an algorithm."""
