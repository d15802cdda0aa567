"""Figures, each one column of a paper wide."""
