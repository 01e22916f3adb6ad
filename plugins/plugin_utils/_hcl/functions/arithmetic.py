"""Functions on numbers."""

import functools
import math
import re
from collections.abc import Callable

from .. import numbers
from ..errors import quote, refusal
from ..limits import MAX_EXPONENT
from ..numbers import Number
from ..types import STRING
from ..values import Value
from .signature import Function, amount, anything, sequence, whole

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"


def _in_floats(operation: Callable[[float, float], float], first: Number, second: Number) -> Number:
    """Terraform works these out in 64-bit floats."""
    try:
        return numbers.from_float(operation(float(first), float(second)))
    except (OverflowError, ZeroDivisionError):
        pass
    except ValueError:
        if first != 0:
            raise ValueError("the result is not a real number.") from None
    raise refusal("the result is infinite, or too large for a 64-bit float.")


def _power(base: float, exponent: float) -> float:
    """By repeated squaring, as Go does it, which rounds the last digit differently from math.pow."""
    reference = math.pow(base, exponent)
    if not exponent.is_integer() or not 1e-300 < abs(reference) < 1e300:
        return reference
    product = 1.0
    for bit in reversed(f"{abs(int(exponent)):b}"):
        product, base = product * base if bit == "1" else product, base * base
    return 1 / product if exponent < 0 else product


def _parseint(digits: Value, base: int) -> int:
    if digits.type != STRING:
        raise ValueError("the first argument must be a string.")
    if not 2 <= base <= len(_DIGITS):
        raise ValueError(f"the base must be from 2 to {len(_DIGITS)}.")
    if len(digits.data) > 4 * MAX_EXPONENT:
        raise refusal(numbers.OUT_OF_RANGE)
    match = re.fullmatch(f"([+-]?)([{_DIGITS[:base]}]+)", digits.data.lower() if base <= 36 else digits.data)
    if not match:
        raise ValueError(f"{quote(digits.data)} is not a whole number in base {base}.")
    magnitude = functools.reduce(lambda total, digit: total * base + _DIGITS.index(digit), match[2], 0)
    return -magnitude if match[1] == "-" else magnitude


def _sum(terms: Value) -> Number:
    if not terms.data:
        raise ValueError("the list is empty. Add a 0 to it with concat().")
    return functools.reduce(lambda total, term: numbers.rounded(total + term), map(amount, terms.data))


FUNCTIONS = {
    "abs": Function(abs, amount),
    "ceil": Function(math.ceil, amount),
    "floor": Function(math.floor, amount),
    "log": Function(functools.partial(_in_floats, lambda x, base: math.log(x) / math.log(base)), amount, amount),
    "max": Function(lambda *amounts: max(amounts), amount, rest=amount),
    "min": Function(lambda *amounts: min(amounts), amount, rest=amount),
    "parseint": Function(_parseint, anything, whole),
    "pow": Function(functools.partial(_in_floats, _power), amount, amount),
    "signum": Function(lambda n: (n > 0) - (n < 0), whole),
    "sum": Function(_sum, sequence),
}
