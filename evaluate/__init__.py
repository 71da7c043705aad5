"""Drives routes, judges traces, scores and reports."""
