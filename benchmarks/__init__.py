"""Ratios taken in one run. Nothing else should be running."""
