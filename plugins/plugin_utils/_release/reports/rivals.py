"""What to tell a run whose release someone else has taken."""

from ..state.interpret import Phase, ReleaseState
from ..state.records import Author, ReleaseId


def overtaken(now: ReleaseState, ours: ReleaseId) -> str:
    """It gives no command, as any would undo the other's work."""
    return f"{what_they_did(now, ours)}. This run has stopped, and there is nothing for you to do."


def what_they_did(now: ReleaseState, ours: ReleaseId | None) -> str:
    if (current := now.current) is None:
        return "Another run has taken over"
    author = now.author or Author(current.release.serial)
    if current.phase is not Phase.ROLLED_BACK:
        doing = "has finished" if current.phase is Phase.FINISHED else "is at work on"
        by = f", which {author.by or 'someone unknown'} began at {author.at}" * bool(author.at)
        whose = f", by {author.resumed_by}," * bool(author.resumed_by)
        return f"Another run{whose} {doing} the release of {now.version}{by}"
    subject = "This release" if current.release == ours or current.named else f"The later release of {now.version}"
    who = f" by {author.undone_by or 'someone unknown'} at {author.undone_at}" * author.is_undone
    why = (author.why if author.is_undone else "") or author.failure
    return f"{subject} was rolled back{who}" + f" ({why.rstrip('.')})" * bool(why)
