"""The planners: each chooses actions through `episodes.planner.Planner`."""
