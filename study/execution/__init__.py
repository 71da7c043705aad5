"""From a study file to its steps, and running them."""
