"""Planned changes to members and traffic, and the refusals that can stand in their way."""

from collections.abc import Iterable
from dataclasses import dataclass

from ....module_utils._core.errors import RolloutError
from ....module_utils._core.module import Json
from ....module_utils._endpoints.history import Traffic
from ..inputs.digests import digest
from ..state.observed import Member
from ..state.records import AUTHOR_TAG, RELEASE_TAG, Author, Marker, Record
from ..state.versions import NOTHING, Version


@dataclass(frozen=True)
class Shift:
    before: Traffic
    after: Traffic
    marker: Marker


@dataclass(frozen=True)
class Goal:
    version: Version = NOTHING
    percent: int = 100
    rest: Version | None = None  # Below 100 percent, what the other instances run and the member launches.
    replaces: bool = True  # If not, only what the member launches is set.
    needs_an_instance: bool = False  # For a pass: one of the stage's members must still have an instance.
    follow: str | None = None  # The alias to follow again, if it means the version's number.
    failed: Version = NOTHING  # What a rollback is for, if a check has named it. Other instances leave in batches.


@dataclass(frozen=True, eq=False)
class Change:
    member: Member
    expected: tuple[str | None, ...]  # With any other record on the member, the run has lost it.
    goal: Goal = Goal()
    record: Record | None = None
    author: Author | None = None

    @property
    def records(self) -> Json:
        """As the modules take them. A record that has been removed, as Terraform does, is written again."""
        records: Json = {"expect": {RELEASE_TAG: list(dict.fromkeys([*self.expected, None]))}}
        if self.record:
            records["write"] = self.record.tags
        if self.author:
            records["write_if_room"] = {AUTHOR_TAG: self.author.encode()}
        return records


@dataclass(frozen=True)
class Refusal:
    """Of something that the user probably does not mean. With an ID, they can say that they do."""

    message: str
    id: str | None = None

    @classmethod
    def unless_meant(cls, kind: str, case: object, message: str) -> "Refusal":
        """The ID is particular to the case, so one that stays in a pipeline accepts nothing else."""
        return cls(message, f"{kind}-{digest(case, 8)}")


def raise_refusals(refusals: Iterable[Refusal], accepted: list[str]) -> None:
    found = list(dict.fromkeys(refusals))
    if standing := [one.message for one in found if one.id not in accepted]:
        ids = ",".join(one.id for one in found if one.id)
        can_be_meant = any(one.id not in (None, *accepted) for one in found)
        raise RolloutError(" ".join(standing) + (f" If you mean it, set release_accept={ids}" * can_be_meant))
