"""One module for each assignment. Later modules import earlier ones as `solution.<name>`."""
