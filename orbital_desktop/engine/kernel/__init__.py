"""The compiled solver. `engine.machine` lays out its memory and runs it."""
