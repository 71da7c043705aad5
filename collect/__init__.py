"""Plays maneuvers and records them."""
