"""At default settings, no value of a command line or an environment is recorded or sent."""

import gzip
import zipfile

from harness import wait_until
from harness.receiver import Receiver

SECRET = "tangerine"


def test_no_value_reaches_the_ring_file_the_store_or_the_backend(jvm, sandbox):
    jar = sandbox.dir / "agent.jar"
    with zipfile.ZipFile(jar, "w") as archive:
        archive.writestr("META-INF/MANIFEST.MF", "Premain-Class: Eventful\n")
    flags = [
        *("-Xmx200m", "-XX:MaxHeapFreeRatio=71", f"-Ddb.pw={SECRET}", f"-XX:OnOutOfMemoryError=notify {SECRET}"),
        *(f'-Dspring.application.json={{"a": "{SECRET}"}}', f"-Dhook=https://example.invalid/{SECRET}"),
        f"-javaagent:{jar}={SECRET}",
    ]
    arguments = [SECRET, "-p", SECRET, f"--note=a --{SECRET}", f"-p{SECRET}", "--key", f"--{SECRET}"]
    with Receiver() as receiver:
        env = {
            "DB": SECRET,
            "_JAVA_OPTIONS": f"-Dlate={SECRET}",
            "RINGPROF_OTLP_ENDPOINT": f"{receiver.endpoint}/t0ken",
        }
        process = jvm.start("Eventful", *arguments, flags=flags, env=env)
        [ring] = wait_until(lambda: list(sandbox.rings.rglob("*.ring")), "a ring file")
        wait_until(lambda: b"-Ddb.pw" in ring.read_bytes(), "the JVM to be described")
        seen = ring.read_bytes() + sandbox.ringprof("status", "--json").stdout.encode()
        process.wait()
        stored = sandbox.recording().read_bytes()
        seen += stored + b"".join(gzip.decompress(path.read_bytes()) for path in sandbox.windows(".pb.gz"))
        seen += b"".join(request.body for request in receiver.requests + receiver.others)

    assert SECRET.encode() not in seen
    assert b"t0ken" not in stored
    information = sandbox.events("jdk.JVMInformation")[0]
    assert "-Xmx200m -XX:MaxHeapFreeRatio=71 -Ddb.pw=*** -XX:OnOutOfMemoryError=***" in information["jvmArguments"]
    assert information["javaArguments"] == "Eventful *** -p *** --note=*** -p*** *** ***"
