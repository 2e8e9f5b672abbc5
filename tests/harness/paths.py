"""Where the checkout and the build under test are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD_DIR", "build")
LIBRARY = BUILD / "libmemspy.so"
CLI = BUILD / "memspy"
