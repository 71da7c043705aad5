"""The result tables, and what can be concluded from them."""
