"""The models that help to tell a contradiction from a repeat."""
