"""A schedule: a class whose instances map a step to a rate."""
