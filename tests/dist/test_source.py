"""`make install` from the source tarball, and the man pages and completion that it installs."""

import os
import re
import zipfile

import pytest

from artifacts import DIST, VERSION, unpack_tarball
from harness import system_jdk
from harness.build import program_classpath
from harness.processes import output_of

BASH_COMPLETION = """
. "$0"
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_ringprof "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
echo "${COMPREPLY[@]}"
"""


def test_make_install_from_the_source_tarball(sandbox):
    tarball = DIST / f"ringprof-{VERSION}.tar.gz"
    if not tarball.exists():
        pytest.skip("only a clone makes a source tarball")
    output_of("tar", "-xzf", tarball, "-C", sandbox.dir)
    stage = sandbox.dir / "a stage"
    install = ["make", "-j2", "-C", f"ringprof-{VERSION}", "install", "CFLAGS=-O0", "PREFIX=/opt/p", f"DESTDIR={stage}"]
    jdk = {"JAVA_HOME": system_jdk().home}
    sandbox.start(install, jdk).wait(timeout=1200)
    settings = stage / "etc/ringprof/ringprof.conf"
    settings.write_text("window = 1s\n")
    sandbox.start(install, jdk).wait()
    assert settings.read_text() == "window = 1s\n"

    java = [system_jdk().java, "-cp", program_classpath(system_jdk())[0], "Spin", 0.5]
    run = sandbox.start([stage / "opt/p/bin/ringprof", "run", "exit.timeout=100s", "--", *java]).wait()
    assert f"{stage}/opt/p/lib/ringprof/libringprof.so" in run.stderr
    assert "Spin.hot" in run.stderr
    assert zipfile.is_zipfile(stage / "opt/p/lib/ringprof/ringprof-otel.jar")
    assert "/opt/p/lib/ringprof/libringprof.so" in (stage / "opt/p/share/man/man1/ringprof.1").read_text()


def test_man_pages_and_completion_have_all_that_the_help_has(sandbox):
    folder = unpack_tarball(sandbox.dir)
    ringprof, env = folder / "ringprof", {"PATH": f"{folder}:{os.environ['PATH']}", "HOME": sandbox.dir}

    def page(name):
        shown = sandbox.start(["man", "--warnings", "--local-file", folder / "man" / name], {"MANWIDTH": 200}).wait()
        assert not shown.stderr
        return shown.stdout

    def bash(*words):
        script = ["bash", "-c", BASH_COMPLETION, folder / "completion/ringprof.bash", "ringprof", *words]
        return sandbox.start(script, env).wait().stdout.split()

    def fish(*words):
        script = f"source {folder}/completion/ringprof.fish; complete --do-complete 'ringprof {' '.join(words)}'"
        return re.findall(r"^\S+", sandbox.start(["fish", "--no-config", "-c", script], env).wait().stdout, re.M)

    commands = re.findall(r"^  ([a-z]+)", output_of(ringprof, "--help"), re.M)
    assert {"run", "install"} <= set(commands) <= set(bash("")) & set(fish(""))
    for command in commands:
        options = set(re.findall(r"^ +(?:-., )?(--[a-z-]+)", output_of(ringprof, command, "--help"), re.M))
        assert options == set(bash(command, "-")) == set(fish(command, "-"))
        assert options <= set(page(f"man1/ringprof-{command}.1").split())

    keys = sandbox.start([ringprof, "check", "--json"]).wait().json()["settings"].keys() - {"config"}
    assert keys <= set(page("man5/ringprof.conf.5").split())
    assert "cpu.throttle=" in bash("run", "cpu.t")
