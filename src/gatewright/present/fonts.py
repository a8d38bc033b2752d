"""The font of pictures, and installed fonts for the letters that it lacks, such as Chinese."""

import re
from contextlib import suppress
from functools import cache, lru_cache

from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font

# Text is measured in Matplotlib's own font. It is wider than Arial, so both will fit.
FONT = FontProperties(family="DejaVu Sans", size=100)
# These have a box for every letter.
_PLACEHOLDERS = re.compile(r"last ?resort|adobe (blank|notdef)", re.IGNORECASE)
_WITH_SERIFS = re.compile(r"(?<!sans )serif|ming|mincho|song|simsun|batang|kai", re.IGNORECASE)


def fallback_families(text: str) -> list[str]:
    """Installed fonts that have the letters which `FONT` lacks. For most text there are none."""
    if text.isascii():
        return []
    return list(dict.fromkeys(filter(None, map(_fallback_family, text))))


def font_for(text: str) -> FontProperties:
    """`FONT`, with its fallbacks for this text."""
    font = FONT.copy()
    font.set_family([*FONT.get_family(), *fallback_families(text)])
    return font


def has_bold(family: str) -> bool:
    return any(each.name == family and each.weight in ("bold", 700) for each in fontManager.ttflist)


def is_truetype(family: str) -> bool:
    """False for a font with PostScript outlines, such as Noto's for Chinese."""
    profile = FT2Font(findfont(FontProperties(family=[family]))).get_sfnt_table("maxp")
    return profile is not None and profile["version"][0] == 1


@lru_cache(maxsize=4096)
def _fallback_family(letter: str) -> str:
    if not letter.isprintable() or FT2Font(findfont(FONT)).get_char_index(ord(letter)):
        return ""
    having = (name for name, file in _installed() if FT2Font(file).get_char_index(ord(letter)))
    return next(having, "")


@cache
def _installed() -> list[tuple[str, str]]:
    """Families with a file of each. The most letters come first, so that few fonts are mixed."""
    # Matplotlib's list dates from its first use, and lacks any font that was installed since.
    for file in set(findSystemFonts()) - {each.fname for each in fontManager.ttflist}:
        with suppress(OSError, RuntimeError, ValueError):
            fontManager.addfont(file)
    ranked = []
    for file in {each.fname for each in fontManager.ttflist}:
        with suppress(OSError, RuntimeError):
            font = FT2Font(file)
            name = font.family_name
            if font.scalable and not _PLACEHOLDERS.search(name):
                ranked.append((bool(_WITH_SERIFS.search(name)), -font.num_glyphs, name, file))
    return [(name, file) for *_, name, file in sorted(ranked)]
