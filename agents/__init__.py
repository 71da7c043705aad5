"""Who drives, and the loop that steps them."""
