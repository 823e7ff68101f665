"""The example pod, under the limits that a cluster sets."""

import re
from datetime import datetime

import pytest

from pods import STORE, VOLUMES, cpu_received, facts_of, received

QUARTER_CORE = {
    "own": ["--cpus=0.25"],
    "parent": ["--cgroup-parent=pod.slice", "--cgroupns=host"],
    "hidden parent": ["--cgroup-parent=pod.slice", "--cgroupns=private"],
}
LIMIT_THE_PARENT = "systemctl start pod.slice && systemctl set-property --runtime pod.slice CPUQuota=25%"


@pytest.mark.each_kernel
def test_a_restricted_pid_1_is_profiled_and_a_stop_delivers_its_last_window(guest, pod):
    pid = pod.start("work 3", until="done")
    status = dict(re.findall(r"(\w+):\t(.*)", guest.run(f"cat /proc/{pid}/status").stdout))
    assert (status["NSpid"].split()[-1], status["Uid"].split()[0]) == ("1", "65532")
    assert (int(status["CapBnd"], 16), status["Seccomp"], status["NoNewPrivs"]) == (0, "2", "1")
    assert re.search(r"^\S+ / \S+ ro,", guest.run(f"cat /proc/{pid}/mounts").stdout, re.MULTILINE)
    assert pod.ringprof("status --json").json()["ok"]
    assert not received(guest), "the first window is still open"

    guest.run("podman stop --time=30 app")
    exit_code, container = guest.run("podman inspect --format '{{.State.ExitCode}} {{.Id}}' app").stdout.split()
    profile, log = pod.stored_cpu(), pod.log()
    assert exit_code == "143" and "ringprof: " not in log
    assert profile.under("Shop.checkout") == pytest.approx(facts_of(log)["hot"], rel=0.03)
    assert cpu_received(guest) == pytest.approx(profile.total, rel=0.01)
    body = received(guest)[0].body
    assert all(word.encode() in body for word in ("checkout-1", "node-7", container))
    assert not guest.run(f"ls {VOLUMES}/ringprof-rings").stdout


@pytest.mark.each_kernel
def test_after_an_oom_kill_of_the_group_the_restart_has_the_last_second_and_the_leak(guest, pod):
    limits = ["--memory=256m", "--memory-swap=256m", "--cgroup-conf=memory.oom.group=1"]
    pid = pod.start("leak", limits)
    guest.wait(f"! test -e /proc/{pid}", 600)
    assert re.search(r"Killed process \d+ \(ringprof-export\)", guest.run("dmesg --read-clear").stdout)
    truth = facts_of(pod.log())
    pod.remove()

    pod.start("rest", limits)
    guest.wait(f"test $(ls {VOLUMES}/ringprof-rings | wc -l) = 1")
    ending = pod.ringprof("explain --last-exit --json").json()
    last_second = datetime.fromtimestamp(truth["now"] / 1000 - 1).astimezone().isoformat(timespec="milliseconds")
    assert pod.stored_cpu().under("Shop.checkout") == pytest.approx(truth["hot"], rel=0.05)
    assert pod.stored_cpu(f"--since {last_second}").under("Shop.checkout") > 0
    assert ending["cgroup_limit"] == 256 << 20 and ending["cgroup_used"] > 0.9 * ending["cgroup_limit"]
    assert ("native_leak", "Shop.keepReceipts") in [(cause["cause"], cause["method"]) for cause in ending["causes"]]
    assert ending["how"] == "killed" and "most likely for lack of memory" in pod.explain_last_exit()


def status_after_window(guest, pid, number):
    """Adds `own_threads_ns`: what the kernel has counted for the exporter and the agent's threads."""
    guest.wait(f"set -- {STORE}/checkout/*.jfr.zst; test $# -ge {number}", seconds=200, pause=2)
    status = guest.run(f"sleep 3; ringprof status {pid} --json").json()["jvms"][0]
    tasks = f"/proc/$(pgrep --ns {pid} --nslist pid ringprof-export)/task/*/schedstat"
    tasks += f" $(grep -l ^ringprof /proc/{pid}/task/*/comm | sed s/comm$/schedstat/)"
    return status | {"own_threads_ns": sum(map(int, guest.run(f"cut -d' ' -f1 {tasks}").stdout.split()))}


@pytest.mark.parametrize("limited", QUARTER_CORE)
def test_under_a_quarter_of_a_core_totals_are_true_and_the_budget_holds(guest, pod, limited, record_property):
    """The guest's time is a count of instructions, so the cost does not depend on the host's load."""
    guest.run(LIMIT_THE_PARENT)
    pid = pod.start("work 46", QUARTER_CORE[limited])
    before, after = (status_after_window(guest, pid, number) for number in (5, 6))
    pod.wait_for("done")
    causes = guest.run(f"ringprof explain {pid} --json").json()["causes"]
    guest.run("podman stop --time=30 app")

    quota = 0.25 * (after["uptime_ns"] - before["uptime_ns"])
    share, threads = ((after[key] - before[key]) / quota for key in ("cost_ns", "own_threads_ns"))
    period = f"a CPU sample each {after['cpu_period_ns'] / 1e6:.0f} ms"
    record_property("figure", f"{share:.2%} of the quota, and {threads:.2%} in its own threads, with {period}")
    log = pod.log()
    print(log)
    assert pod.stored_cpu().under("Shop.checkout") == pytest.approx(facts_of(log)["hot"], rel=0.05)
    assert "throttling" in [cause["cause"] for cause in causes]
    # The budget steers towards 1%, and so swings about it.
    assert 0 < threads <= share <= 0.011


@pytest.mark.each_kernel
def test_a_quota_that_the_container_cannot_see_is_named_or_suggested(guest, pod):
    guest.run(LIMIT_THE_PARENT)
    pid = pod.start("work 3", QUARTER_CORE["hidden parent"], until="done")
    told = " ".join(guest.run(f"ringprof explain {pid}").stdout.split())
    is_counted = guest.run("test -e /sys/fs/cgroup/pod.slice/cpu.stat.local", check=False).status == 0
    guest.run("podman stop --time=30 app")

    assert re.search(r"nr_throttled [1-9]", guest.run("cat /sys/fs/cgroup/pod.slice/cpu.stat").stdout)
    assert pod.stored_cpu().under("Shop.checkout") == pytest.approx(facts_of(pod.log())["hot"], rel=0.03)
    assert ("the CPU quota is that of a group above the container" in told) == is_counted, told
    assert ("of the CPU time that they wanted" in told) != is_counted, told


def test_a_sidecar_delivers_what_a_killed_container_left(guest, pod):
    pod.start_sidecar()
    pod.start("work 2", until="done")
    assert not received(guest), "the first window is still open"
    guest.run("podman kill app")
    guest.wait(f"[[ -z $(ls {VOLUMES}/ringprof-rings) && -n $(ls /run/received) ]]")
    guest.run("podman stop --time=30 sidecar")

    assert guest.run("podman inspect --format '{{.State.ExitCode}}' sidecar").stdout == "0\n"
    assert pod.stored_cpu().under("Shop.checkout") == pytest.approx(facts_of(pod.log())["hot"], rel=0.03)
    assert cpu_received(guest) == pytest.approx(pod.stored_cpu().total, rel=0.01)
    assert any(b"killed" in request.body for request in received(guest))
    assert "It was killed: by SIGKILL" in pod.explain_last_exit()


def test_top_from_the_host_follows_no_link_out_of_the_container(guest, pod):
    pid = pod.start("work 2", until="done")
    top = f"ringprof top {pid} --once --since 5m"
    assert "Spin.hot" in guest.run(top).stdout

    # The windows move to a place that only the host has, so whoever shows them has followed the link.
    guest.run(f"kill -STOP $(pgrep --ns {pid} --nslist pid ringprof-export) && cp -a {STORE} {VOLUMES}/outside")
    assert "Spin.hot" in guest.run(top).stdout
    assert "Spin.hot" in guest.run(f"ringprof top --once --since 5m --store {VOLUMES}/outside").stdout
    (window,) = guest.run(f"cd {STORE} && ls checkout/*.jfr.zst | head -n 1").stdout.split()
    for planted in (window, "checkout", ""):
        guest.run(f"rm -r {STORE}/{planted} && ln -s {VOLUMES}/outside/{planted} {f'{STORE}/{planted}'.rstrip('/')}")
        shown = guest.run(top, check=False)
        assert "Spin.hot" not in shown.stdout and shown.status in (0, 1), planted
