"""The episode store: filling a mix, import, export and inspection."""

import steerlab_common  # noqa: F401
