"""A simulator that needs no GPU, display or server."""
