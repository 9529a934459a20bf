"""The test atmosphere: independent columns with a circulation, ozone chemistry and radiation."""
