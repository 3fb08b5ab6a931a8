"""A `Loss`, or a penalty: anything with `value` and `gradient`."""
