"""An `Optimizer`: several steps over several parameters."""
