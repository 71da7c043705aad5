"""Who drives, and the loop that steps them."""

import steerlab_common  # noqa: F401
