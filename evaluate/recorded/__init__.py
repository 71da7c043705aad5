"""A model or an agent on recorded frames, with nothing driven."""
