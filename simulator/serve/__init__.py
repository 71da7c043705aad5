"""The embedded simulator behind CARLA's own protocol, for the unmodified 0.9.16 client."""
