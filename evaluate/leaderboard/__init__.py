"""The CARLA Leaderboard's result files: reading anyone's, and writing ours."""
