"""A surge: instances that a group has beyond its own size while others are replaced. A tag records it."""

from dataclasses import asdict, dataclass
from urllib.parse import parse_qsl, urlencode

from .._errors import RolloutError
from .groups import Group
from .tags import OUR_PREFIX

SURGE_KEY = f"{OUR_PREFIX}surge"


@dataclass(frozen=True)
class Surge:
    desired: int  # The group's own desired capacity,
    max: int  # and its own maximum size.
    by: int
    at: int = 0  # When it began, in seconds since 1970.
    shrinking: int = 0  # 1 once its instances may have begun to go.

    @classmethod
    def of(cls, group: Group) -> "Surge | None":
        if not (text := group.value(SURGE_KEY)):
            return None
        fields = dict(parse_qsl(text))
        try:
            if fields.pop("v", None) == "2":
                return cls(**{name: int(value) for name, value in fields.items()})
        except (TypeError, ValueError):
            pass
        raise RolloutError(
            f'The tag {SURGE_KEY} of {group.name} is "{text}", which this version cannot read. '
            "Check the group's desired capacity and maximum size, then delete the tag."
        )

    def __str__(self) -> str:
        return urlencode({"v": 2, **asdict(self)})

    @property
    def raised_max(self) -> int:
        return max(self.max, self.desired + self.by)

    def left_in(self, group: Group) -> int:
        """How much of it the group still has. A desired capacity that we did not set is the group's own, and stays."""
        extra = group.scaling.desired - self.desired
        return extra if extra == self.by or (self.shrinking and 0 < extra < self.by) else 0
