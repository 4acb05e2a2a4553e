"""Backups, checks and repair: getting back to a store and a hub that agree."""
