"""Runs real JVMs under the agent and reads what they leave behind. See docs/testing.md."""

from .build import native_library
from .collector import Collector
from .jdks import Jdk, system_jdk
from .jvm import Jvm
from .paths import AGENT, BUILD, EXPORTER, JAR, RINGPROF, ROOT
from .processes import Process, wait_until
from .profiles import Profile, jfr_events
from .sandbox import Sandbox
from .seccomp import denying

__all__ = [
    "AGENT",
    "BUILD",
    "EXPORTER",
    "JAR",
    "RINGPROF",
    "ROOT",
    "Collector",
    "Jdk",
    "Jvm",
    "Process",
    "Profile",
    "Sandbox",
    "denying",
    "jfr_events",
    "native_library",
    "system_jdk",
    "wait_until",
]
