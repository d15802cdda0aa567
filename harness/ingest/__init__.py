"""Readers and feature extractors: source files in, a prepared folder out."""
