import base64

from moto.core.exceptions import ServiceException


def page(items, size, token, invalid_token_code):
    """One page, and the token for the next."""
    try:
        start = int(base64.b64decode(token).removeprefix(b"offset:")) if token else 0
    except ValueError:
        raise ServiceException(invalid_token_code, f"The token '{token}' is invalid.") from None
    end = start + size
    return items[start:end], base64.b64encode(b"offset:%d" % end).decode() if end < len(items) else None
