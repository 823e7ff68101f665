"""HotSpot does not start with a native agent while it may write a CDS archive. `run` and `check` see that coming."""

import zipfile

import pytest

from harness import AGENT
from harness.build import program_classpath

REFUSAL = "CDS dumping does not support native JVMTI agent"
AT_EXIT = "-XX:ArchiveClassesAtExit=app.jsa"
AUTOMATIC = ["-XX:+AutoCreateSharedArchive", "-XX:SharedArchiveFile=app.jsa"]
RECORD = "-XX:+RecordDynamicDumpInfo"

pytestmark = pytest.mark.min_jdk(17)


def application(jvm):
    """In a jar, since no archive is written for a folder of classes."""
    with zipfile.ZipFile(jvm.sandbox.dir / "app.jar", "w") as jar:
        for path in program_classpath(jvm.jdk)[0].glob("Spin*.class"):
            jar.write(path, path.name)
    return ["-cp", "app.jar", "Spin", "0.01"]


@pytest.mark.parametrize(
    ("flags", "env", "where"),
    [
        ([AT_EXIT], {}, "the command line"),
        (["-cp", "other.jar", RECORD], {}, "the command line"),
        (["-Xshare:dump", "-XX:SharedArchiveFile=app.jsa", "-XX:SharedClassListFile=/dev/null"], {}, "command line"),
        ([], {"JAVA_TOOL_OPTIONS": RECORD}, "JAVA_TOOL_OPTIONS"),
        ([], {"JDK_JAVA_OPTIONS": f"--add-modules java.base '{RECORD}'"}, "JDK_JAVA_OPTIONS"),
        (["-XX:-RecordDynamicDumpInfo"], {"_JAVA_OPTIONS": RECORD}, "_JAVA_OPTIONS"),
        ([], {"JDK_JAVA_OPTIONS": "@arguments"}, "arguments"),
        (["-XX:VMOptionsFile=options"], {}, "options"),
        (["-XX:Flags=flags"], {}, "flags"),
        ([RECORD], {"_JAVA_OPTIONS": "-XX:-RecordDynamicDumpInfo"}, None),
        ([AT_EXIT, "-XX:ArchiveClassesAtExit="], {}, None),
        (["@comments"], {}, None),
    ],
)
@pytest.mark.one_jdk
def test_run_foresees_what_hotspot_does(jvm, flags, env, where):
    sandbox = jvm.sandbox
    (sandbox.dir / "arguments").write_text(f'# for CDS\n-Xmx64m "{RECORD}"\n')
    (sandbox.dir / "comments").write_text(f"-Xmx64m # {RECORD}\n")
    (sandbox.dir / "options").write_text(RECORD)
    (sandbox.dir / "flags").write_text("+RecordDynamicDumpInfo\n")
    command = [jvm.jdk.java, *flags, *application(jvm), AT_EXIT]
    env = env | {"JAVA_TOOL_OPTIONS": f"-agentpath:{AGENT} {env.get('JAVA_TOOL_OPTIONS', '')}"}

    by_hand = sandbox.start(command, env).wait(check=False)
    assert (REFUSAL in by_hand.stdout + by_hand.stderr) == bool(where)

    run = sandbox.ringprof("run", "--", *command, env=env)
    assert ("of this run in" in run.stderr) == (not where)
    if where:
        [message] = run.messages()
        assert f"{where} makes the JVM write a CDS archive" in message
        assert "-XX:SharedArchiveFile" in message


@pytest.mark.min_jdk(21)
def test_an_automatic_archive_is_written_first_and_profiled_with_afterwards(jvm):
    command = ["run", "--", jvm.jdk.java, *AUTOMATIC, *application(jvm)]
    first = jvm.sandbox.ringprof(*command)
    assert "hot=" in first.stdout
    assert "run once without the agent" in first.stderr
    assert (jvm.sandbox.dir / "app.jsa").exists()
    assert "1 window of this run" in jvm.sandbox.ringprof(*command).stderr


@pytest.mark.one_jdk
def test_the_cure_works(jvm):
    jvm.sandbox.ringprof("run", "--", jvm.jdk.java, AT_EXIT, *application(jvm))
    flags = ["-Xshare:on", "-XX:SharedArchiveFile=app.jsa"]
    done = jvm.sandbox.ringprof("run", "--", jvm.jdk.java, *flags, "-cp", "app.jar", "Spin", "0.01")
    assert "1 window of this run" in done.stderr


@pytest.mark.parametrize("variable", ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"])
def test_check_names_the_option_and_the_cure(sandbox, variable):
    done = sandbox.ringprof("check", "--json", env={variable: AT_EXIT}, check=False)
    [fault] = done.json()["faults"]
    assert (done.returncode, fault["where"]) == (1, variable)
    assert "-XX:ArchiveClassesAtExit" in fault["message"]
    assert "write the archive without the agent" in fault["message"]
    sandbox.ringprof("check", env={variable: "-XX:SharedArchiveFile=app.jsa"})
