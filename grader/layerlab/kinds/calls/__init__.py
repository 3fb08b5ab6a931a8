"""An object that is taken through a sequence of calls, such as a tokenizer or a cache."""
