"""A function that cuts samples and their targets into batches."""
