"""Telling when earlier grading still holds. When unsure, the answer is that it does not."""
