"""Each way to give Google credentials, and what is said when they or a library are missing."""

import json
import sys

import pytest

from tests.modules import call
from tests.unit.endpoints.samples import deployed_elsewhere, failure, grpc, info, saved


@pytest.fixture
def key(sandbox, monkeypatch):
    """A service account's key, with no other credentials in the environment."""
    deployed_elsewhere(sandbox)
    monkeypatch.delenv("GCP_AUTH_KIND")
    monkeypatch.delenv("GCP_ACCESS_TOKEN")
    return sandbox.google.service_account_key()


@pytest.mark.parametrize("way", ["dictionary", "text", "file with a byte order mark", "default credentials"])
def test_key_is_traded_for_one_token(sandbox, key, tmp_path, monkeypatch, way):
    plain, marked = saved(tmp_path, {"a.json": json.dumps(key), "b.json": "\ufeff" + json.dumps(key)})
    if way == "default credentials":
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", plain)
    options = {
        "dictionary": {"service_account_contents": key},
        "text": {"service_account_contents": json.dumps(key)},
        "file with a byte order mark": {"service_account_file": marked},
    }
    assert info(**options.get(way, {}))["exists"]
    assert [record.action for record in sandbox.requests].count("Token") == 1
    assert not sandbox.refused


def test_lost_token_reply_is_retried(sandbox, key):
    sandbox.fail("Token", "lose_reply")
    assert info(service_account_contents=key)["exists"]


@pytest.mark.usefixtures("key")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "No Google credentials"),
        ({"auth_kind": "accesstoken"}, "needs access_token"),
        ({"auth_kind": "serviceaccount"}, "needs service_account_file or service_account_contents"),
        ({"service_account_file": "/no/key.json"}, "Cannot read service_account_file /no/key.json"),
        ({"service_account_contents": '{"private_key": "s3cret'}, "is not a service account key"),
        ({"service_account_contents": ["s3cret"]}, "is not a service account key"),
        ({"access_token": "s3cret"}, "invalid authentication credentials"),
        ({"access_token": "s3cret\nmore"}, "Could not send a request"),
    ],
)
def test_bad_credentials_are_explained_and_not_quoted(options, message):
    error = str(failure(info, **options))
    assert message in error
    assert "s3cret" not in error


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"client_email": "nobody@acme.iam.gserviceaccount.com"}, "did not accept the credentials: invalid_grant"),
        ({"private_key": "s3cret"}, "is not a service account key"),
    ],
)
def test_wrong_key_fails_at_once(key, edit, message):
    assert message in str(failure(info, service_account_contents=key | edit))


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize(
    ("module", "library"),
    [
        ("googleapiclient.discovery", "google-api-python-client"),
        ("google.auth.transport.requests", "requests"),
        ("google.protobuf.descriptor_pb2", "protobuf"),
        ("yaml", "PyYAML"),
    ],
)
def test_missing_library_is_named(monkeypatch, module, library):
    monkeypatch.setitem(sys.modules, module, None)
    message = str(failure(call, "endpoints_service", **grpc("Get")))
    assert message.startswith(f"Failed to import the required Python library ({library})")
