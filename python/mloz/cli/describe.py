"""`mloz inspect`: any file that mloz reads, in words."""

from typing import Unpack

from mloz.errors import MlozError
from mloz.io.reading import Archive, Inputs, ReadKeywords, ReadOptions, names


def describe(inputs: Inputs, **reading: Unpack[ReadKeywords]) -> list[str]:
    archive = Archive(inputs, ReadOptions(**reading))
    catalogue = archive.catalogue
    own = {str(source): _own_file(str(source), data.attrs.get("format")) for source, data in catalogue.datasets.items()}
    if all(own.values()):
        return [line for path, lines in own.items() for line in (path, *lines)]
    finders = {names.TEMPERATURE: archive.temperature, names.OZONE: archive.ozone}
    fields = {quantity.noun.capitalize(): find() for quantity, find in finders.items() if archive.holds(quantity)}
    lines = []
    if not fields:
        lines.append(f"No temperature or ozone in {catalogue}.")
        if not (others := catalogue.data_names()):
            raise MlozError(f"{catalogue} holds no field; if it is a grid file, give it with --grid")
        variables = catalogue.variables
        largest = max(others, key=lambda name: ("coordinates" in variables[name].attrs, variables[name].size))
        fields = {"Largest field": archive.field(largest)}
    return lines + [f"{title}: " + "\n  ".join(field.describe()) for title, field in fields.items()]


def _own_file(path: str, format_name: object) -> list[str]:
    """The summary of a coefficient set or surface model. Model output has none, and is spared their imports."""
    if format_name is None:
        return []
    from mloz.coefficients import load
    from mloz.coefficients.summary import summarise
    from mloz.storage.header import FORMAT_NAME

    if format_name == FORMAT_NAME:
        return summarise(load(path))
    from mloz.surface import model

    return list(model.load(path).provenance["notes"]) if format_name == model.FORMAT_NAME else []
