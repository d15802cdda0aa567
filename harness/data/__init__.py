"""The prepared folder, and batches from it."""
