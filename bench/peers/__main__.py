"""python -m bench.peers MODULE JOB ARGUMENTS RESULT"""

import dataclasses
import importlib
import json
import sys
from pathlib import Path

module, job, arguments, result = sys.argv[1:]
run = getattr(importlib.import_module(f"bench.peers.{module}"), job)(**json.loads(arguments))
Path(result).write_text(json.dumps(dataclasses.asdict(run)))
