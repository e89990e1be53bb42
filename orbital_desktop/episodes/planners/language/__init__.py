"""Planners that ask a language model, and the providers that carry the question."""
