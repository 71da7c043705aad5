"""steerlab."""

import steerlab_common  # noqa: F401
