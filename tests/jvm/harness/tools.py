"""Other people's readers and profilers, which tests/tools/install puts in .tools/."""

import re
import tempfile
from collections import Counter
from pathlib import Path

from .build import compile_java
from .jdks import pinned_jdk
from .paths import ROOT, TOOLS
from .processes import output_of
from .profiles import Profile, Stack


def installed(path: str, tool: str) -> Path:
    if not (TOOLS / path).exists():
        raise FileNotFoundError(f".tools/{path} is missing: run tests/tools/install {tool}")
    return TOOLS / path


def async_profiler(release: str = "newest") -> Path:
    """The agent library of the newest release, or of `4.5`."""
    return installed(f"maven/async-profiler-{release}/libasyncProfiler.so", "maven")


def javac_sources() -> list[Path]:
    """A large source tree that every JDK can compile."""
    return sorted(installed("maven/sources", "maven").rglob("*.java"))


def opentelemetry_agent() -> Path:
    """The stock OpenTelemetry Java agent. Left alone it exports to localhost:4318, so set its exporters."""
    return installed("maven/opentelemetry-javaagent.jar", "maven")


def opentelemetry_sdk() -> list[Path]:
    """The class path of OpenTelemetry's API and tracing SDK, which has no exporter."""
    return [
        installed(f"maven/otel-sdk-{name}.jar", "maven")
        for name in ("api", "context", "common", "common-base", "trace")
    ]


def tomcat() -> list[Path]:
    """The class path of embedded Tomcat 11 and the servlet API. It needs JDK 17."""
    return [installed(f"maven/tomcat-{name}.jar", "maven") for name in ("core", "annotations")]


def spring_boot() -> list[Path]:
    """The class path of Spring Boot 3 with its web MVC on Tomcat, and JDBC through HikariCP to H2. It needs JDK 17."""
    return [*sorted(installed("maven/spring", "maven").glob("*.jar")), *tomcat(), installed("maven/h2.jar", "maven")]


class Pprof:
    def run(self, *args: object) -> str:
        return output_of(installed("bin/pprof", "go"), "-symbolize=none", *args)

    def profile(self, *files: Path, sample_type: str = "cpu", unit: str = "ns") -> Profile:
        """The files merged, by `pprof -traces`. `unit` is ns, B or count."""
        stacks: Counter[Stack] = Counter()
        printed = self.run("-traces", f"-sample_index={sample_type}", f"-unit={unit}", *files)
        for trace in re.split(r"^-+\+-+\n", printed, flags=re.MULTILINE)[1:]:
            # Labels come first; the value stands before the leaf, and the callers follow.
            if sample := re.search(r"^ *(\d+)[a-zA-Z]*   (.*)", trace, flags=re.MULTILINE | re.DOTALL):
                frames = [line.strip().removesuffix(" (inline)") for line in sample[2].splitlines()]
                stacks[tuple(reversed(frames))] += int(sample[1])
        return Profile(stacks)


class Jmc:
    def profile(self, recording: Path) -> Profile:
        """Counts events as Mission Control's parser sees them. Each stack's root is the name of the event's type."""
        jdk = pinned_jdk(21)
        jars = [installed(f"maven/jmc-{name}.jar", "maven") for name in ("common", "flightrecorder", "lz4")]
        classes = compile_java("jmc", [ROOT / "tests/tools/java/JmcRead.java"], jdk, 17, jars)
        return Profile.parse(output_of(jdk.java, "-cp", ":".join(map(str, [classes, *jars])), "JmcRead", recording))


class Converter:
    def profile(self, recording: Path, *options: str) -> Profile:
        """By async-profiler's converter, given options such as --cpu or --wall. Frames lose their type suffix."""
        jar = installed("maven/jfr-converter.jar", "maven")
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "profile.collapsed")
            output_of(pinned_jdk(21).java, "-jar", jar, "--dot", "-o", "collapsed", *options, recording, output)
            return Profile.parse(re.sub(r"_\[.\](?=[; ])", "", output.read_text()))
