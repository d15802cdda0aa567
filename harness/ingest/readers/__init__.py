"""One module per source format. Each gives a `Source`."""
