"""One strict CF reader for every command. It serves model output as columns in K and mol/mol.

An `Archive` opens the user's files, has `mloz.io.conventions` make them CF, and describes a variable as a `Field`.
A `Reader` then reads the field's values, and a `LevelReader` the positions of its levels.
"""

from mloz.io.options import ReadKeywords, ReadOptions
from mloz.io.reading.archive import Archive
from mloz.io.reading.field import Field
from mloz.io.reading.file_variable import PREDICTED
from mloz.io.reading.level_reader import LevelReader
from mloz.io.reading.reader import Reader
from mloz.io.reading.sources import Inputs

__all__ = ["PREDICTED", "Archive", "Field", "Inputs", "LevelReader", "ReadKeywords", "ReadOptions", "Reader"]
