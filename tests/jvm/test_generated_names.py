"""Two runs of one program have the same frames, whatever its generators drew."""

import pytest

from harness.processes import output_of

SOURCE = """
public class Shop {{
    public static void main(String[] args) {{ new {name}().pay$accessor${tag}(); }}
}}
class {name} {{
    static volatile long sink;
    void pay$accessor${tag}() {{
        for (long end = System.nanoTime() + 300_000_000L; System.nanoTime() < end; ) sink++;
    }}
}}
"""


@pytest.mark.one_jdk
def test_classes_and_methods_lose_their_random_parts(jvm, sandbox):
    for tag, hash in ("G0vAraG5", "e3da8939"), ("K9vtA9J1", "26a9dae"):
        folder = sandbox.dir / tag
        folder.mkdir()
        name = f"Shop$ByteBuddy${tag}$$EnhancerBySpringCGLIB$${hash}"
        (folder / "Shop.java").write_text(SOURCE.format(name=name, tag=tag))
        output_of(jvm.jdk.tool("javac"), folder / "Shop.java")
        jvm.run("Shop", classpath=[folder], settings={"store.dir": folder / "store"})
        rows = sandbox.ringprof("top", "--json", "-n", 0, folder / "store").json()["rows"]
        generated = [row["name"] for row in rows if row["name"].startswith("Shop$") and "pay" in row["name"]]
        assert generated == ["Shop$ByteBuddy$$EnhancerBySpringCGLIB.pay$accessor"]
