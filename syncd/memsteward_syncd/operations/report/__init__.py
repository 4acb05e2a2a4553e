"""The daily report: what was remembered, what needs a person, and whether the host is well."""
