"""Scores, behaviour and comparisons of trained models."""
