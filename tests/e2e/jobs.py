"""Running features/job/programs/job.c under memspy run, and reading the job as it goes."""

import contextlib
import json
import re
import time
from pathlib import Path

from harness import CLI, build, memspy, started
from harness.commands import HANG_SECONDS

PROGRAMS = Path(__file__).parent / "features/job/programs"


def program():
    return build(PROGRAMS / "job.c")


def report(folder="out"):
    return json.loads(memspy("report", "--json", folder).stdout)


def advice(owner):
    return {entry["id"]: entry["text"] for entry in owner["advice"]}


def kernel_bytes(pid, key, file="smaps_rollup"):
    return (
        int(re.search(rf"^{key}: *\t? *(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.M)[1])
        << 10
    )


def wait_for(condition, folder="out"):
    """Returns the job once a reading has made `condition` true of it."""
    for _ in range(HANG_SECONDS):
        job = report(folder)["job"]
        if job and condition(job):
            return job
        time.sleep(0.1)
    raise AssertionError(f"it never came true of {job}")


class Job:
    def __init__(self, cli, ready):
        self.cli = cli
        self.pids = sorted(self.next_pid() for _ in range(ready))

    def next_pid(self):
        return int(self.cli.stdout.readline().split()[1])

    def has_kernels_figures(self, job):
        """Each RSS is the kernel's to the byte, and so is the least that the PSS can be. The rest
        is a share of mapped files, which moves whenever any process on the machine starts."""
        rss = {pid: kernel_bytes(pid, "Rss") for pid in self.pids}
        seen = {each["pid"]: each["rss_bytes"] for each in job["members"] if not each["ended_ns"]}
        anonymous = sum(kernel_bytes(pid, "Pss_Anon") for pid in self.pids)
        files = max(rss[pid] - kernel_bytes(pid, "Anonymous") for pid in self.pids)
        return rss.items() <= seen.items() and 0 <= (job["pss_bytes"] or 0) - anonymous <= files

    def wait_for_pss(self):
        """Returns the job's PSS, once a reading agrees with the kernel."""
        return wait_for(self.has_kernels_figures)["pss_bytes"]

    def finish(self):
        """Returns the text report."""
        return self.cli.communicate(timeout=HANG_SECONDS)[1]


@contextlib.contextmanager
def running(*arguments, ready, folder="out", **env):
    with started([CLI, "run", "-o", folder, "--", program(), *arguments], **env) as cli:
        yield Job(cli, ready)
