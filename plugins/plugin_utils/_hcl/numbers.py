"""Terraform's numbers: binary floating point with a 512-bit mantissa, so whole numbers and sums of money stay exact."""

import re
from decimal import Context, Decimal
from fractions import Fraction

from .errors import refusal
from .limits import MAX_EXPONENT

Number = int | Fraction

_PRECISION = 512
_LARGEST = 10**MAX_EXPONENT
EXACT = Context(prec=4 * MAX_EXPONENT)  # enough digits for any number in range
_DECIMAL = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE]([+-]?[0-9]+))?")
OUT_OF_RANGE = f"this number is out of range: the limits are 1e-{MAX_EXPONENT} and 1e{MAX_EXPONENT}."


class Float64(Fraction):
    """What pow() and log() give. Arithmetic uses its exact value, but it prints with a float's few digits."""


def from_float(number: float) -> Number:
    return int(number) if number.is_integer() and abs(number) <= 2**53 else Float64(number)


def as_printed(number: Number) -> Number:
    """Terraform compares and exports numbers by their digits."""
    return rounded(Fraction(to_text(number))) if isinstance(number, Float64) else number


def rounded(number: Number) -> Number:
    """The nearest number that Terraform can hold, as an int where it is whole."""
    if isinstance(number, Float64):
        return number
    if number.denominator == 1 and number.numerator.bit_length() <= _PRECISION:
        return number.numerator
    if abs(number) > _LARGEST or abs(number) * _LARGEST < 1:
        raise refusal(OUT_OF_RANGE)
    unit = Fraction(2) ** _last_bit(number)
    nearest = round(number / unit) * unit
    return nearest.numerator if nearest.denominator == 1 else nearest


def parse(text: str) -> Number | None:
    match = _DECIMAL.fullmatch(text)
    if not match:
        return None
    if len(text) > 2 * MAX_EXPONENT or abs(int(match[1] or 0)) > 2 * MAX_EXPONENT:
        raise refusal(OUT_OF_RANGE)
    return rounded(int(text) if text.isdigit() else Fraction(text))


def to_text(number: Number) -> str:
    """The shortest plain decimal that reads back as this number."""
    if isinstance(number, int) and number.bit_length() <= _PRECISION:
        return str(number)
    return f"{shortest(number):f}"


def shortest(number: Number) -> Decimal:
    """The decimal with the fewest digits that reads back as this number, which is not 0."""
    exponent = _last_bit(number) - 1
    halves = abs(int(number / Fraction(2) ** exponent))
    scale = 2**exponent if exponent >= 0 else 5**-exponent
    lower, exact, upper = (str((halves + step) * scale) for step in (-1, 0, 1))
    # Stop at the first digit that sets the number apart from a neighbour, as Go does.
    for count, (low, digit, high) in enumerate(zip(lower, exact, upper, strict=False), start=1):
        if low != digit or digit != high:
            kept = int(exact[:count])
            if digit != high and (low == digit or round(Fraction(int(exact), 10 ** (len(exact) - count))) > kept):
                kept += 1
            power = len(exact) - count + min(exponent, 0)
            return Decimal(kept if number > 0 else -kept).scaleb(power, EXACT).normalize(EXACT)
    raise AssertionError("a number always differs from its neighbours")


def _last_bit(number: Number) -> int:
    """The power of two that the last bit of the mantissa stands for."""
    precision = 53 if isinstance(number, Float64) else _PRECISION
    magnitude = number.numerator.bit_length() - number.denominator.bit_length()
    return magnitude + (abs(Fraction(number)) >= Fraction(2) ** magnitude) - precision
