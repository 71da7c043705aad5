"""Recipes, augmentation, networks, fitting and export."""

import steerlab_common  # noqa: F401
