"""The tools that Episodes call."""
