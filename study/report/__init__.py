"""A study's page and figures, and its summary for the terminal."""

from study.report.redrawing import redraw

__all__ = ["redraw"]
