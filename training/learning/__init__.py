"""Training a network on samples, and checking what it learnt."""
