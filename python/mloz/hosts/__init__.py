"""What a host model needs from Python: the sources to build, and checks of its runs."""
