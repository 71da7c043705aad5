"""Other people's driving logs: from a CSV file and its pictures to the frames of episodes."""
