"""Speed beside what users would otherwise run, measured in one run. See docs/speed.md."""
