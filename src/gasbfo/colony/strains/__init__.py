"""The strains. Each is the class in the file of its name, which is registered in `colony/settings.py`."""

from pkgutil import resolve_name

from gasbfo.colony.strain import Strain


def strain_named(name: str) -> type[Strain]:
    return resolve_name(f"{__name__}.{name}:{name.capitalize()}")
