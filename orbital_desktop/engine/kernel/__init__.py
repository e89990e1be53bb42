"""The compiled solver. Nothing outside `engine.compiler` and `engine.solver` imports it."""
