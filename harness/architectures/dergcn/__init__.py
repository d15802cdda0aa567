"""DER-GCN. Equation numbers are those of arXiv:2312.10579."""
