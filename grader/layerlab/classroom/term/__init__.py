"""Adding up a term's graded folders."""
