"""What can be run: towns, roads, weather, cameras, routes, maneuvers and compositions."""

import steerlab_common  # noqa: F401
