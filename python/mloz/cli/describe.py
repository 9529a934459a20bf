"""`mloz inspect`: any file that mloz reads, in words."""

from collections.abc import Callable
from typing import Unpack

from mloz.coefficients import load
from mloz.coefficients.summary import summarise
from mloz.errors import MlozError
from mloz.io.reading import Archive, Inputs, ReadKeywords, ReadOptions, names
from mloz.storage.header import FORMAT_NAME
from mloz.surface import model as surface_model

_OWN_FORMATS: dict[str, Callable[[str], list[str]]] = {
    FORMAT_NAME: lambda path: summarise(load(path)),
    surface_model.FORMAT_NAME: lambda path: surface_model.load(path).provenance["notes"],
}


def describe(inputs: Inputs, **reading: Unpack[ReadKeywords]) -> list[str]:
    archive = Archive(inputs, ReadOptions(**reading))
    catalogue = archive.catalogue
    formats = {str(source): str(dataset.attrs.get("format")) for source, dataset in catalogue.datasets.items()}
    if all(name in _OWN_FORMATS for name in formats.values()):
        return [line for path, name in formats.items() for line in (path, *_OWN_FORMATS[name](path))]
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
