"""Typed links between memories and the things that they name."""
