"""Figures, movies, tables, reports and the offline page, for the window and the command line."""
