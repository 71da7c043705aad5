"""A sheet of pictures that shows towns in several weathers."""
