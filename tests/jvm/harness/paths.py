"""Where things are. TEST_BUILD names another build than build/, such as the sanitized one."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
TOOLS = ROOT / ".tools"
PROGRAMS = ROOT / "tests/jvm/programs"
NATIVE = ROOT / "tests/jvm/native"

BUILD = ROOT / os.environ.get("TEST_BUILD", "build")
AGENT = BUILD / "libringprof.so"
EXPORTER = BUILD / "ringprof-exporter"
RINGPROF = BUILD / "ringprof"
JAR = BUILD / "ringprof-otel.jar"
CACHE = ROOT / "build/test-cache"
