"""A `torch.autograd.Function` whose two passes the student writes."""
