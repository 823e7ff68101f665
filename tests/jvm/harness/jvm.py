"""Runs Java programs under the agent."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from .build import program_classpath
from .jdks import Jdk
from .paths import AGENT
from .processes import TIMEOUT, Process
from .sandbox import Environment, Sandbox

JAVAC_MAIN = "com.sun.tools.javac.Main"


def agent_option(settings: Mapping[str, object] | None = None, library: Path = AGENT) -> str:
    options = ",".join(
        f"{key}={str(value).lower() if isinstance(value, bool) else value}" for key, value in (settings or {}).items()
    )
    return f"-agentpath:{library}={options}" if options else f"-agentpath:{library}"


class Jvm:
    """One JDK in one sandbox."""

    def __init__(self, sandbox: Sandbox, jdk: Jdk) -> None:
        self.sandbox = sandbox
        self.jdk = jdk

    def command(self, main: str, *args: object, flags: Iterable[str] = (), classpath: Iterable[Path] = ()) -> list[str]:
        """The command line for a class of tests/jvm/programs/, without the agent."""
        paths = ":".join(map(str, [*program_classpath(self.jdk), *classpath]))
        # From JDK 24 on, loading a JNI library prints a warning unless it is allowed.
        native = ["--enable-native-access=ALL-UNNAMED"] if self.jdk.version >= 24 else []
        crash_log = f"-XX:ErrorFile={self.sandbox.dir}/hs_err_pid%p.log"
        return [str(self.jdk.java), crash_log, *native, *flags, "-cp", paths, main, *map(str, args)]

    def start(
        self,
        main: str,
        *args: object,
        settings: Mapping[str, object] | None = None,
        flags: Iterable[str] = (),
        classpath: Iterable[Path] = (),
        env: Environment | None = None,
        agent: Path | None = AGENT,
        wrapper: Iterable[object] = (),
        **popen: Any,
    ) -> Process:
        """`settings` become agent options and `flags` JVM options. With `agent=None` nothing is loaded.

        `wrapper` is a command that runs the JVM, such as unshare.
        """
        options = {"JAVA_TOOL_OPTIONS": agent_option(settings, agent)} if agent else {}
        argv = self.command(main, *args, flags=flags, classpath=classpath)
        process = self.sandbox.start([*wrapper, *argv], {**options, **(env or {})}, **popen)
        self.sandbox.jvms.append(process)
        return process

    def run(self, main: str, *args: object, timeout: float = TIMEOUT, check: bool = True, **start: Any) -> Process:
        """Starts the program and waits for its exit."""
        return self.start(main, *args, **start).wait(timeout, check)

    def javac(self, sources: Iterable[Path], **start: Any) -> Process:
        """Runs the JDK's compiler."""
        listing = self.sandbox.new_path("sources")
        listing.write_text("".join(f'"{source}"\n' for source in sources))
        classes = self.sandbox.new_path("classes")
        classes.mkdir()
        arguments = ["-nowarn", "-proc:none", "-encoding", "UTF-8", "-d", classes, f"@{listing}"]
        compiler = [self.jdk.home / "lib/tools.jar"] if self.jdk.version == 8 else []
        return self.run(JAVAC_MAIN, *arguments, classpath=compiler, timeout=5 * TIMEOUT, **start)
