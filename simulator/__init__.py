"""The World interface, and the two simulators behind it."""

import steerlab_common  # noqa: F401
