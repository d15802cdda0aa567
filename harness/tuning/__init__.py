"""Optuna decides, Ray Tune executes. No other package imports either."""
