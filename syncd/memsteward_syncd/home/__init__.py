"""What every layer stands on: the home folder, settings, the clock, errors and HTTP clients."""

from memsteward_syncd.home.paths import Home, write_private

__all__ = ["Home", "write_private"]
