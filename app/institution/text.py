"""Text as people type it."""

import re
import unicodedata

# How exports spell "nothing here", once folded.
MISSING = {"", "na", "n/a", "null", "none", "nan", "-", "\\n"}
_DASHES = dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-")
_NUMBER = re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)(e[+-][0-9]{2})?")


def fold(text: str) -> str:
    """Lower case, with plain dashes, single spaces and no accents."""
    letters = unicodedata.normalize("NFKD", text).translate(_DASHES).casefold()
    return " ".join("".join(letter for letter in letters if not unicodedata.combining(letter)).split())


def squeeze(text: str) -> str:
    return fold(text).replace(" ", "")


def number(text: str) -> float | None:
    """With a decimal point or comma; never NaN or infinite."""
    plain = fold(text)
    return float(plain.replace(",", ".")) if len(plain) < 40 and _NUMBER.fullmatch(plain) else None
