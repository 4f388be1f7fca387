"""Values as text, for what compares them between processes."""

import dataclasses
import json
import os


def _plain(value: object) -> object:
    """What JSON lacks.  Another object's text may hold its address, and none of its contents."""
    if isinstance(value, (bytes, bytearray, memoryview)):
        return os.fsdecode(bytes(value))
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=_json)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {type(value).__name__: dataclasses.asdict(value)}
    raise TypeError(f"values of type {type(value).__name__} cannot be compared; give a string")


def _json(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False, default=_plain)


def value_text(value: object) -> str:
    """Bytes are the string that they spell, and all else is JSON in a fixed order."""
    if isinstance(value, (bytes, bytearray, memoryview)):
        return os.fsdecode(bytes(value))
    return value if isinstance(value, str) else _json(value)
