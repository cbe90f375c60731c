"""Every module here has a list `FAMILIES`."""

from importlib import import_module
from pkgutil import iter_modules

from family import Family

FAMILIES: dict[str, Family] = {
    family.name: family
    for module in iter_modules(__path__)
    for family in import_module(f"{__name__}.{module.name}").FAMILIES
}
