"""Functions that convert to a type."""

from functools import partial

from ..convert import convert
from ..types import ANY, BOOL, NUMBER, STRING, collection_type
from .signature import Function, nullable

_TARGETS = {
    "tobool": BOOL,
    "tolist": collection_type("list", ANY),
    "tomap": collection_type("map", ANY),
    "tonumber": NUMBER,
    "toset": collection_type("set", ANY),
    "tostring": STRING,
}

FUNCTIONS = {name: Function(partial(convert, wanted=target), nullable) for name, target in _TARGETS.items()}
