"""Tidying. Curation only proposes changes to memories; a reviewer makes them."""
