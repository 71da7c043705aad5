"""A study's page and figures, and its summary for the terminal."""

from study.report.page import redraw

__all__ = ["redraw"]
