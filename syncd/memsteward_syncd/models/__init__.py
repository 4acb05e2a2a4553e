"""Fetching, loading and running the models."""
