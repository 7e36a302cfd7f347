"""A catalogue file: what the institution says about its courses."""

from app.importing.catalogue.reader import read_catalogue_file

__all__ = ["read_catalogue_file"]
