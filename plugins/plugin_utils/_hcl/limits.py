"""Bounds on what a manifest may cost. docs/manifests.md states each of them."""

import time

from .errors import Span, refusal

MAX_FILE_BYTES = 1_000_000
MAX_TOKENS = 250_000
MAX_TEMPLATE_BYTES = 20 * 2**20
MAX_TEMPLATE_TOKENS = 1_000_000
MAX_DEPTH = 64
MAX_ELEMENTS = 250_000
CHARACTERS_PER_ELEMENT = 16
MAX_CHARACTERS = MAX_ELEMENTS * CHARACTERS_PER_ELEMENT
MAX_RANGE = 1024  # as in Terraform
MAX_EXPONENT = 1000
MAX_FORMAT_WIDTH = 1000
MAX_PATTERN_CHARACTERS = 10_000
MAX_PATTERN_WORK = 1_000_000_000  # a pattern's instructions, times the characters of the text
MAX_STEPS = 2_000_000
MAX_SECONDS = 20

TOO_DEEP = f"this is nested more than {MAX_DEPTH} levels deep, which is the limit. Flatten it."
TOO_LARGE = f"this value is too large: the limit is {MAX_ELEMENTS:,} elements or {MAX_CHARACTERS:,} characters."


def check_size(elements: int = 0, *, characters: int = 0) -> None:
    if elements + characters // CHARACTERS_PER_ELEMENT > MAX_ELEMENTS:
        raise refusal(TOO_LARGE)


class Budget:
    """The work that is left for one load."""

    def __init__(self) -> None:
        self._steps = self._next_look = 0
        self._deadline = time.thread_time() + MAX_SECONDS

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise ExhaustedError(f"{MAX_STEPS:,} steps")
        # Steps do not count the work inside a function, so the clock backs them up.
        if self._steps >= self._next_look:
            self._next_look = self._steps + 16
            if time.thread_time() > self._deadline:
                raise ExhaustedError(f"{MAX_SECONDS} seconds of processor time")


class ExhaustedError(Exception):
    """Ends the whole load. Its argument names the limit."""

    span: Span | None = None
