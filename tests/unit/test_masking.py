"""A secret is masked in the forms that programs and compilers give it."""

from base64 import b64encode

import pytest

from ansible_collections.slipway.rollout.plugins.module_utils._core.masking import Mask

SECRET = "Zq7hunter2one9x"


@pytest.mark.parametrize("before", ["", "u:", "me:", "you:"])
@pytest.mark.parametrize("after", ["", "\n"])
@pytest.mark.parametrize("length", [13, 14, 15])
def test_base64_of_a_text_with_a_secret_in_it_keeps_no_three_of_its_bytes(before, after, length):
    secret = SECRET[:length]
    encoded = b64encode(f"{before}{secret}{after}".encode()).decode()
    inner = encoded[4 * -(-len(before) // 3) : 4 * ((len(before) + length) // 3)]
    shown = Mask([secret])(f"Authorization: Basic {encoded}")
    assert [inner[at : at + 4] for at in range(0, len(inner), 4) if inner[at : at + 4] in shown] == []


@pytest.mark.parametrize(
    ("secret", "text", "shown"),
    [
        ("first-audience, second-audience", "for first-audience and second-audience", "for *** and ***"),
        (f"!{SECRET} x", f"unknown tag !{SECRET}", "unknown tag !***"),
        (f"*{SECRET}", f"undefined alias '{SECRET}'", "undefined alias '***'"),
        ("GET,POST", "GET /orders", "GET /orders"),
    ],
)
def test_a_long_piece_of_a_secret_is_masked(secret, text, shown):
    assert Mask([secret])(text) == shown
