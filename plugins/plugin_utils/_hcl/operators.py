"""Operators, on values."""

import operator
from collections.abc import Callable
from fractions import Fraction

from .convert import require
from .errors import HclError, mistake, refusal
from .numbers import Number, rounded
from .types import BOOL, NUMBER, STRING, Type
from .values import Value, boolean, identity, number, unusable


def _divide(dividend: Number, divisor: Number) -> Number:
    if divisor == 0:
        # Terraform gives infinity, unless both are zero.
        raise (refusal if dividend else mistake)("this divides by zero. Test the divisor first.")
    return rounded(Fraction(dividend) / divisor)


def _remainder(dividend: Number, divisor: Number) -> Number:
    return dividend - rounded(divisor * int(_divide(dividend, divisor))) if divisor else dividend


_ARITHMETIC: dict[str, Callable[[Number, Number], Number]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": _remainder,
}
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def result_type(symbol: str) -> Type:
    return NUMBER if symbol in _ARITHMETIC else BOOL


def binary(symbol: str, left: Value, right: Value) -> Value:
    if symbol in ("==", "!="):
        return boolean(_equal(left, right) == (symbol == "=="))
    try:
        operands = require(left, NUMBER).data, require(right, NUMBER).data
    except HclError as error:
        is_joining = symbol == "+" and STRING in (left.type, right.type)
        raise error.reworded(after=' To join text, write "${a}${b}".' if is_joining else "") from None
    return boolean(_ORDER[symbol](*operands)) if symbol in _ORDER else number(_ARITHMETIC[symbol](*operands))


def unary(symbol: str, operand: Value) -> Value:
    return boolean(not require(operand, BOOL).data) if symbol == "!" else number(-require(operand, NUMBER).data)


def _equal(left: Value, right: Value) -> bool:
    if left.is_null or right.is_null:
        return left.is_null and right.is_null
    if left.broken or right.broken:
        raise unusable(left, right)
    return left.type == right.type and identity(left) == identity(right)
