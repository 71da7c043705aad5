"""From stored episodes to the pictures that a network is shown. Nothing here needs TensorFlow."""
