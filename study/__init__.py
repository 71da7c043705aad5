"""Sweeps: plan, run, compare."""
