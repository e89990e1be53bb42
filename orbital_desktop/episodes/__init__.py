"""The search method: Episodes, their tools, credit and stopping. It knows no files."""
