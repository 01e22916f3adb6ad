"""Bearer tokens, and the OAuth endpoint that trades a service account's signed JWT for one."""

import functools
import secrets

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt

from ..server import Reply

EMAIL = "releases@acme.iam.gserviceaccount.com"
JWT_GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer"
GOOGLE_AUDIENCE = "https://oauth2.googleapis.com/token"  # google-auth signs for this, whatever token_uri says


@functools.cache
def private_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def service_account_key(token_uri):
    pem = private_key().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return {
        "type": "service_account",
        "private_key": pem.decode(),
        "client_email": EMAIL,
        "project_id": "acme",
        "token_uri": token_uri,
    }


def grant(form, token_uri, tokens):
    """Adds a token to `tokens` if the form holds a valid assertion."""

    def refusal(error, description):
        return Reply.json(400, {"error": error, "error_description": description})

    if form.get("grant_type") != JWT_GRANT:
        return refusal("unsupported_grant_type", "Invalid grant_type.")
    public = private_key().public_key()
    pem = public.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    try:
        claims = jwt.decode(form.get("assertion", ""), certs=pem, audience=[token_uri, GOOGLE_AUDIENCE])
    except ValueError:
        return refusal("invalid_grant", "Invalid JWT Signature.")
    if claims.get("iss") != EMAIL:
        return refusal("invalid_grant", "Invalid grant: account not found")
    if not claims.get("scope"):
        return refusal("invalid_scope", "Invalid OAuth scope or ID token audience provided.")
    token = f"ya29.sandbox-{secrets.token_hex(16)}"
    tokens.add(token)
    return Reply.json(200, {"access_token": token, "expires_in": 3599, "token_type": "Bearer"})
