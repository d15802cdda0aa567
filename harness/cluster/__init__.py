"""Run a sweep on Slurm or through Ray Jobs. Nothing else depends on this package."""
