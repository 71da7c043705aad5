"""Short street plans in YAML, and the OpenDRIVE maps that are built from them."""
