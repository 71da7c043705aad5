"""Recipes, augmentation, networks, fitting and export."""
