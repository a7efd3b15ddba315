"""Started by the program `cleanfold` while it plans a run. It uses the package beside it."""

import sys
from pathlib import Path

from cleanfold.exporting.answer import answer_request

answer_request(Path(sys.argv[1]))
