"""One reader for every command: model output as it comes, served as columns in K and mol/mol."""

from mloz.io.reading.archive import Archive
from mloz.io.reading.field import Field
from mloz.io.reading.level_reader import LevelReader
from mloz.io.reading.options import ReadKeywords, ReadOptions
from mloz.io.reading.piece import PREDICTED
from mloz.io.reading.reader import Reader
from mloz.io.reading.sources import Inputs

__all__ = ["PREDICTED", "Archive", "Field", "Inputs", "LevelReader", "ReadKeywords", "ReadOptions", "Reader"]
