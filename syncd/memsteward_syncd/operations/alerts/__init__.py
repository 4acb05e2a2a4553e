"""The outgoing webhook: the daily report, items that wait too long, and changes of health."""
