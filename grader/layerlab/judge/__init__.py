"""The process that holds the answers: it starts workers and compares what they return."""
