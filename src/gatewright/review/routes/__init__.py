"""The app's routes, a file for each part of the page. Every file's `routes` is served."""

from importlib import import_module
from pkgutil import iter_modules

from fastapi import FastAPI


def add_routes(app: FastAPI) -> None:
    for module in iter_modules(__path__):
        app.include_router(import_module(f"{__name__}.{module.name}").routes, prefix="/api")
