"""The window. Its views share one Session and one Clock, and never import each other."""
