"""All that the model's oracle may see of the clouds: what serves, and never our records."""

from dataclasses import dataclass

STAMP = "endpoints-service-config-id"
SERVICE = "orders.endpoints.acme.cloud.goog"
REGIONS = {"canary": "eu-west-1", "main": "us-east-1"}


def image(number):
    """Version n of each launch template has image n."""
    return f"ami-{number:017x}"


class KilledError(BaseException):
    """The machine that ran the playbook has died."""


@dataclass(frozen=True)
class GroupView:
    fleet: str
    launches: tuple  # (the title of the config, the image)
    instances: tuple

    @property
    def everything(self):
        return {self.launches, *self.instances}


@dataclass(frozen=True)
class View:
    traffic: dict  # By the title of the config.
    groups: dict
