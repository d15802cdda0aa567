"""The MLflow mirror of a study. No other package imports MLflow."""
