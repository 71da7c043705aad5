"""What can be run: towns, roads, weather, cameras, routes, maneuvers and compositions."""
