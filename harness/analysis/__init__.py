"""Statistics, tables and figures, from a study's record alone."""
