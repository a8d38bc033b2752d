"""The scale on which a channel is shown when no gate file gives one."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache

from gatewright.data.channels import is_mass, is_time, without_prefix
from gatewright.data.errors import InputError
from gatewright.data.transforms import Arcsinh, Biex, Linear, Log, Logicle, Transform

# Ion counts. The conventional arcsinh cofactor in mass cytometry.
MASS_COFACTOR = 5
# Instrument units: the top of most digital cytometers.
USUAL_TOP = 262_144
# For a dye of a spectral matrix, which has no channel to state a range.
UNMIXED_SCALE = Logicle(width=1)
_NOT_A_MARKER = re.compile(
    r"[a-z]?(fsc|ssc|bsc)|[fs]s\b|(event|cell)[ _]?(length|count|id|num|no\b|#)"
    r"|(event|index|width|center|offset|residual|(pulse|trigger)[ _]?width)$",
    re.IGNORECASE,
)
# No instrument's range ($PnR) is this small, so such a channel has been transformed already.
_MAX_TRANSFORMED_RANGE = 100


@lru_cache(maxsize=4096)
def is_marker_channel(name: str) -> bool:
    """False for time, scatter, event numbers and pulse shapes."""
    return not (is_time(name) or _NOT_A_MARKER.match(without_prefix(name)))


def is_transformed_range(name: str, top: float) -> bool:
    """Whether a channel's range is too small for raw fluorescence."""
    return top <= _MAX_TRANSFORMED_RANGE and is_marker_channel(name) and not is_mass(name)


@lru_cache(maxsize=4096)
def default_scale(name: str, top: float) -> Transform:
    """Arcsinh for a metal, logicle for fluorescence, and else linear, up to the range's `top`."""
    if is_mass(name):
        return Arcsinh.with_cofactor(MASS_COFACTOR)
    if is_marker_channel(name) and top > _MAX_TRANSFORMED_RANGE:
        return Logicle(top, width=1)
    return Linear(0, top if top > 0 else 1)


def named_scale(text: str) -> Transform:
    """Parse a scale: `linear`, `log`, `arcsinh:COFACTOR`, `logicle:WIDTH` or `biex:BASIS`."""
    kind, _, argument = text.casefold().replace(" ", "").partition(":")
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", argument):
        raise InputError(f"The comma in '{text}' may mark decimals or thousands. Leave it out.")
    try:
        match kind, float(argument.replace(",", ".")) if argument else None:
            case "linear" | "none", None:
                return Linear()
            case "log", None:
                return Log()
            case "arcsinh" | "asinh", cofactor:
                return Arcsinh.with_cofactor(MASS_COFACTOR if cofactor is None else cofactor)
            case "logicle", width:
                return Logicle(width=1 if width is None else width)
            case "biex", basis:
                return Biex(width_basis=-abs(100 if basis is None else basis))
    except InputError:
        raise InputError(f"'{argument}' is out of range for a {kind} scale.") from None
    except ValueError:
        pass
    raise InputError(
        f"'{text}' is not a scale. Give linear, log, arcsinh:COFACTOR, logicle:WIDTH or biex:BASIS."
    )


def as_scales(
    given: Mapping[str, Transform | str], parse: Callable[[str], Transform] = named_scale
) -> dict[str, Transform]:
    """Scales by marker, with those that are given as text parsed."""
    if not isinstance(given, Mapping) or not all(
        isinstance(name, str) and isinstance(each, str | Transform) for name, each in given.items()
    ):
        raise InputError(
            "Give scales and transforms by marker, as in {'CD4': 'arcsinh:150'}. The marker '*' "
            "stands for all."
        )
    return {name: parse(each) if isinstance(each, str) else each for name, each in given.items()}
