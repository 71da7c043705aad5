"""The adapter: a CARLA server behind the World interface. Only this package talks to one."""
