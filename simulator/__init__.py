"""The World interface, and the two simulators behind it."""
