"""What the sandbox's proxy does, when asked to, before a service is rolled out and enabled."""

import requests

from tests.sandbox.proxy import CONFIG_TAG
from tests.unit.endpoints.samples import deploy, deployed_elsewhere

KEYED = "securityDefinitions: {key: {type: apiKey, name: key, in: query}}\nsecurity: [{key: []}]\n"


def test_managed_proxy_needs_a_rollout_and_a_key_needs_the_service_enabled(sandbox):
    def answer():
        return requests.get(f"{sandbox.url}/proxy/web/orders?key=a", timeout=30)

    stamped = deployed_elsewhere(sandbox, extra=KEYED, rollout=False)
    sandbox.aws.create_group("web", tags={CONFIG_TAG: stamped})
    assert answer().json()["config_id"] == stamped
    sandbox.managed_proxies = sandbox.keys_need_enabling = True
    assert answer().status_code == 503
    rolled_out = deploy("2", KEYED)["config_id"]
    assert answer().status_code == 403
    deploy("2", KEYED, enable=True)
    assert answer().json()["config_id"] == rolled_out
