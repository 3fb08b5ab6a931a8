"""Finding the line at fault, by experiments on the submission. It never changes a grade."""
