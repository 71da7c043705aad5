"""Drills: drives of a few seconds, each of which tests one skill."""
