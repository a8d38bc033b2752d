"""The placement methods, by name. To add one, write its file and list it here."""

from typing import Literal

from gatewright.data.errors import InputError
from gatewright.learn.methods.align import AlignMethod
from gatewright.learn.methods.auto import AutoMethod
from gatewright.learn.methods.mixture import MixtureMethod
from gatewright.learn.methods.protocol import PlacementMethod
from gatewright.learn.methods.static import StaticMethod
from gatewright.learn.methods.unet import UnetMethod
from gatewright.learn.methods.unito import UnitoMethod

Method = Literal["auto", "align", "mixture", "unet", "unito", "static"]

METHODS: dict[Method, type[PlacementMethod]] = {
    "auto": AutoMethod,
    "align": AlignMethod,
    "mixture": MixtureMethod,
    "unet": UnetMethod,
    "unito": UnitoMethod,
    "static": StaticMethod,
}


def check_method(name: str) -> Method:
    """Return the name as a `Method`, or refuse it if there is no such method."""
    if name not in METHODS:
        raise InputError(f"There is no method '{name}'. Choose {', '.join(METHODS)}.")
    return name
