"""One module per kind of feature. Each fills a feature folder."""
