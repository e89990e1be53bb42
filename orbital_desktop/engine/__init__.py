"""Scenarios, the force law, the solvers and the score."""
