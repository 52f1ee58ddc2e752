"""What a failure follows, given the slots that have it and those that do not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

Suspect = Literal["driver", "model", "card", "node"]


@dataclass(frozen=True)
class Sample:
    """A slot on which the answer is settled."""

    fails: bool
    node: str | None
    card: str | None  # None if it was whichever the node gave.
    model: str | None
    driver: str | None


@dataclass(frozen=True)
class Follows:
    """With no `what`, the `others` explain it equally well, or nothing does."""

    what: Suspect | None
    others: tuple[Suspect, ...] = ()  # Not ruled out.


def what_follows(samples: Sequence[Sample]) -> Follows:
    """Some of them fail, and some do not."""
    failing = [one for one in samples if one.fails]

    def separates(key: Callable[[Sample], object]) -> bool:
        bad = set(map(key, failing))
        return not any(key(one) in bad for one in samples if not one.fails)

    is_one_card = len(failing) == 1 and failing[0].card is not None
    is_one_node = len({one.node for one in failing}) == 1 and separates(lambda one: one.node)
    fits: dict[Suspect, bool] = {
        "driver": separates(lambda one: one.driver),
        "model": separates(lambda one: one.model),
        "card": is_one_card,
        "node": is_one_node,
    }
    found = [name for name, fit in fits.items() if fit]
    # One card that fails is no evidence about its model. A driver is what nodes are compared for.
    if (fits["driver"] and fits["model"]) or not found:
        return Follows(None, tuple(found))
    what: Suspect = "card" if is_one_card and not fits["driver"] else found[0]
    return Follows(what, tuple(name for name in found if name != what))
