"""The episode store: filling a mix, import, export and inspection."""
