"""A town's lanes, and paths along them."""
