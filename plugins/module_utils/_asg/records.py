"""The tags in which a release keeps its state on a group."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from .._core.errors import RolloutError
from .._core.module import Json
from .groups import Group
from .tags.plan import MOST_TAGS, OUR_PREFIX, Tag, TagPlan, WantedTag, plan_tags, room, tag_value

# Says who released and why. A release works without it.
_DISPENSABLE = f"{OUR_PREFIX}by"


@dataclass(frozen=True)
class Record:
    write: Json = field(default_factory=dict)
    write_if_room: Json = field(default_factory=dict)
    expect: Json = field(default_factory=dict)
    expect_if_present: Json = field(default_factory=dict)
    template: str = ""

    @classmethod
    def of(cls, records: Json, name: str) -> "Record":
        given, kinds = records.get(name, {}), {key: type(empty) for key, empty in vars(cls()).items()}
        if isinstance(given, dict) and all(isinstance(given[key], kinds.get(key, ())) for key in given):
            return cls(**given)
        raise RolloutError(
            f"records: the entry for {name} takes write and expect, with write_if_room and expect_if_present, "
            "each a dict of tags, and template, which is text."
        )

    @property
    def passing(self) -> dict[str, list[str | None]]:
        """The values that each compared tag may have, before this is written and after. None is an absent tag."""
        passing = {}
        for key, expected in (self.expect_if_present | self.expect).items():
            passing[key] = list(expected) if isinstance(expected, list) else [expected]
            passing[key] += [self.write[key]] if key in self.write else []
            passing[key] += [] if key in self.expect else [None]
        return passing

    def plan(self, group: Group, needed: Collection[str]) -> TagPlan:
        """`needed` are the keys of the other tags that the task will write, which must fit too."""
        given = self.write_if_room | self.write
        removed = {key for key, value in given.items() if value is None}
        wanted = {key: WantedTag(tag_value(key, value), False) for key, value in given.items() if value is not None}
        optional = [key for key in wanted if key not in self.write]
        keys = {*group.tags, *needed, *self.write} - removed

        def free() -> int:
            return room(dict.fromkeys(keys, Tag("", False)))

        if free() < 0 and _DISPENSABLE not in self.write:
            keys.discard(_DISPENSABLE)
            removed.add(_DISPENSABLE)
        for key in optional:
            if key in keys or free() > 0:
                keys.add(key)
            else:
                del wanted[key]
        if free() < 0:
            raise RolloutError(f"{group.name} would have {MOST_TAGS - free()} tags, and AWS allows {MOST_TAGS}.")
        # Someone may remove the tags between our look and our write.
        return replace(plan_tags(group.name, group.tags, wanted, remove=removed), together=frozenset(self.write))
