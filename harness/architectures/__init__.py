"""The three architectures, a folder each."""
