"""A student's side of the course: the workspace, checking, lessons and notebooks."""
