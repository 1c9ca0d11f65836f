"""Signs the files beside a launched run's record. It takes the graph's folder."""

import sys
from pathlib import Path

from interlock.evidence.seals import seal_run
from interlock_ros.roster import Roster

if __name__ == "__main__":
    seal_run(Path(Roster.read(Path(sys.argv[1])).run))
