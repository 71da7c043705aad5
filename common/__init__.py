"""The little that all packages share."""
