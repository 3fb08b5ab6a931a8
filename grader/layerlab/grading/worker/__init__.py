"""The process that runs student code. It receives inputs, returns arrays, and is never trusted."""
