"""Every texture is generated: the project carries no picture of a surface."""
