"""What shows a person how the drives went: the terminal, the page, and its clips."""
