import argparse
import signal
import sys

from .run import Options, run
from .schedule import DECK

parser = argparse.ArgumentParser(
    prog="python -m blackbox.faults",
    description="Loads three nodes while faults fall, then compares the relay's log with the database. "
    "The seed fixes the work and the order of faults; their timing is the machine's.",
)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--proposals", type=int, default=500)
parser.add_argument("--faults", type=int, default=len(DECK), help=f"every {len(DECK)} hold each kind")
parser.add_argument(
    "--remove-gate", action="store_true", help="strip the tenant gate from the nodes' SQL, to see the checker fail"
)
# Leaves by way of the clean-up.
signal.signal(signal.SIGTERM, signal.default_int_handler)
report = run(Options(**vars(parser.parse_args())))
print(report)
sys.exit(1 if report.violations else 0)
