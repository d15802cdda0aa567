"""The record on disk: the source of truth for tables and for MLflow."""
