"""The process itself: memory, threads, progress and optional packages."""
