"""The names of a result's files in an output folder."""

import re


def stem_of(name: str) -> str:
    """
    >>> stem_of("../a:b")
    '%2E.%2Fa%3Ab'
    """
    return re.sub(r'^\.|[\x00-\x1f\x7f%/\\:*?"<>|]', lambda found: f"%{ord(found[0]):02X}", name)


def member_stem(stem: str, key: str | int) -> str:
    """Of a record's field, or of a list's item by its index from 0."""
    if isinstance(key, int):
        return f"{stem}.{key + 1}"
    return stem if key == "value" else f"{stem}.{stem_of(key)}"
