"""From files to samples: tables, stations and grids, and how a model is paired with its reference."""
