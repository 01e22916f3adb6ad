"""Google's connection options, credentials and transport."""

import json
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common.parameters import env_fallback

from .._errors import RolloutError, importing
from .._module import USER_AGENT, Json
from .._polling import Deadline

REQUEST_SECONDS = 60


def _option(variable: str, type: str = "str", **settings: Any) -> Json:
    return {"type": type, "fallback": (env_fallback, [variable]), **settings}


GCP_OPTIONS = {
    "project": _option("GCP_PROJECT"),
    "auth_kind": _option("GCP_AUTH_KIND", choices=["application", "machineaccount", "serviceaccount", "accesstoken"]),
    "service_account_file": _option("GCP_SERVICE_ACCOUNT_FILE", "path"),
    # Not jsonarg, which rewrites the value after no_log has noted it, so that the key would be logged.
    "service_account_contents": _option("GCP_SERVICE_ACCOUNT_CONTENTS", "raw", no_log=True),
    "service_account_email": _option("GCP_SERVICE_ACCOUNT_EMAIL"),
    "access_token": _option("GCP_ACCESS_TOKEN", no_log=True),
    "scopes": _option("GCP_SCOPES", "list", elements="str"),
    "env_type": _option("GCP_ENV_TYPE"),
    "api_endpoint": _option("CLOUDSDK_API_ENDPOINT_OVERRIDES_SERVICEMANAGEMENT"),
    "service_usage_endpoint": _option("CLOUDSDK_API_ENDPOINT_OVERRIDES_SERVICEUSAGE"),
    "timeout": {"type": "int", "default": 600},
}


def gcp_module(options: Json, **rules: Any) -> AnsibleModule:
    module = AnsibleModule(options, supports_check_mode=True, **rules)
    if isinstance(key := module.params["service_account_contents"], dict):
        # no_log masks every value of a dictionary, and the project's ID is part of the service's name.
        module.no_log_values.discard(str(key.get("project_id")))
    return module


class ApiError(RolloutError):
    """Google's answer to one request. Status 0 means that no answer came."""

    def __init__(self, status: int, reason: str, doing: str = "call Google") -> None:
        super().__init__(f"Could not {doing}: {reason}" + (f" (HTTP {status})" if status else ""))
        self.status = status
        self.reason = reason

    @property
    def outcome_unknown(self) -> bool:
        return self.status == 0 or self.status >= 500


class Connection:
    """Gives googleapiclient `requests` to send with: httplib2 repeats a POST unasked when a connection drops."""

    def __init__(self, params: Json) -> None:
        with importing("google-api-python-client"):
            import googleapiclient.discovery  # noqa: F401
        with importing("requests"):
            from google.auth.transport.requests import AuthorizedSession

        self.deadline = Deadline(params["timeout"])
        # Tokens are renewed before they expire. Renewing after a 401 as well would hide Google's reason.
        self._session = AuthorizedSession(_credentials(params), refresh_status_codes=())
        self._user_agent = f"{USER_AGENT} {params['env_type'] or ''}".strip()
        self._endpoints = {
            "servicemanagement": params["api_endpoint"],
            "serviceusage": params["service_usage_endpoint"],
        }

    def api(self, name: str) -> Any:
        from googleapiclient.discovery import build

        endpoint = self._endpoints[name]
        options = {"api_endpoint": endpoint.rstrip("/") + "/"} if endpoint else None
        return build(name, "v1", http=self, static_discovery=True, client_options=options)

    def request(self, uri: str, method: str, body: str | None, headers: dict[str, str]) -> tuple[Any, bytes]:
        import httplib2
        from google.auth.exceptions import RefreshError, TransportError
        from requests.exceptions import ChunkedEncodingError, ConnectionError, RequestException, SSLError, Timeout

        headers = {**headers, "user-agent": f"{self._user_agent} {headers.get('user-agent', '')}"}
        timeout = max(1, min(REQUEST_SECONDS, self.deadline.remaining))
        try:
            response = self._session.request(method, uri, data=body, headers=headers, timeout=timeout)
        except RefreshError as error:
            if error.retryable:
                raise ApiError(0, str(error)) from error
            raise RolloutError(f"Google did not accept the credentials: {error.args[0]}") from error
        except SSLError as error:
            raise RolloutError(f"Could not make a trusted connection to Google: {error}") from error
        except (ConnectionError, ChunkedEncodingError, Timeout, TransportError) as error:
            raise ApiError(0, str(error)) from error
        except RequestException as error:
            # The text of this error can quote the Authorization header.
            raise RolloutError(f"Could not send a request to {uri}: {type(error).__name__}.") from error
        if not response.ok:
            raise ApiError(response.status_code, _reason(response))
        if not response.content.lstrip().startswith(b"{"):
            raise RolloutError(f"{uri} did not answer with JSON. Check api_endpoint and any proxy.")
        return httplib2.Response({"status": response.status_code}), response.content


def _reason(response: Any) -> str:
    try:
        return str(response.json()["error"]["message"])
    except (ValueError, KeyError, TypeError):
        return str(response.reason)


def _credentials(params: Json) -> Any:
    import google.auth
    from google.auth import compute_engine
    from google.oauth2.credentials import Credentials

    scopes = params["scopes"] or ["https://www.googleapis.com/auth/cloud-platform"]
    has_key = params["service_account_file"] or params["service_account_contents"]
    kind = params["auth_kind"] or ("serviceaccount" if has_key else "accesstoken" if params["access_token"] else None)
    if kind == "serviceaccount":
        if not has_key:
            raise RolloutError("auth_kind serviceaccount needs service_account_file or service_account_contents.")
        return _service_account(params, scopes)
    if kind == "accesstoken":
        if not params["access_token"]:
            raise RolloutError("auth_kind accesstoken needs access_token.")
        return Credentials(params["access_token"].strip())
    if kind == "machineaccount":
        return compute_engine.Credentials(params["service_account_email"] or "default")
    try:
        return google.auth.default(scopes=scopes)[0]
    except google.auth.exceptions.DefaultCredentialsError as error:
        raise RolloutError(f"No Google credentials: set auth_kind, or the default credentials. {error}") from error


def _service_account(params: Json, scopes: list[str]) -> Any:
    from google.oauth2.service_account import Credentials

    contents, path = params["service_account_contents"], params["service_account_file"]
    try:
        key = contents if isinstance(contents, dict) else json.loads(contents or Path(path).read_bytes())
        return Credentials.from_service_account_info(key, scopes=scopes)
    except OSError as error:
        raise RolloutError(f"Cannot read service_account_file {path}: {error.strerror}.") from error
    except (AttributeError, TypeError, ValueError):
        # The parser's own message can quote the key.
        source = "service_account_contents" if contents else path
        raise RolloutError(f"{source} is not a service account key in JSON.") from None
