"""Networks in NumPy, and the one interface through which they are sampled and scored."""
