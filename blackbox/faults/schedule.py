"""Which faults come, in which order."""

import random

from ..harness.relay import MISHAPS, PHASES
from .cluster import NODE_FAULTS
from .proxy import LOSSES

RELAY_FAULTS = [f"relay_{phase}_{mishap}" for phase in PHASES for mishap in MISHAPS]
DATABASE_FAULTS = [f"lose_{loss}" for loss in LOSSES]
KINDS = [*NODE_FAULTS, *DATABASE_FAULTS, *RELAY_FAULTS]
DECK = [*KINDS, *DATABASE_FAULTS, "kill", "kill", "kill", "freeze_short", "cut_database"]
# These take longest to play out, so they go first and the run need not wait for them at its end.
SLOW = ("freeze_long", "kill")


def schedule(count: int, chance: random.Random) -> list[str]:
    """Deals whole decks, so that every kind comes before any deck is repeated."""
    faults: list[str] = []
    while len(faults) < count:
        faults += sorted(DECK, key=lambda kind: chance.random() * (0.3 if kind in SLOW else 1))
    return faults[:count]
