"""Where and when: grids, levels, calendars, and interpolation between grids."""
