"""The one reader of tables, for forcings and for stations.

`read_table` gives a file as chunks of text cells under their headings. A `TableChunk` finds columns and reads numbers,
`dates` reads dates and times of day, and `missing` says what counts as no data.
"""

from mloz.io.tables.chunk import TableChunk, TableOptions
from mloz.io.tables.files import TableInput, read_table

__all__ = ["TableChunk", "TableInput", "TableOptions", "read_table"]
