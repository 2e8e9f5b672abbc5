"""Folders that imitate a memory cgroup, of either version."""

from pathlib import Path

from jobs import PROGRAMS

from harness import MIB, build_library


class Imitation:
    """A job in /slurm/job/step, under a limit on /slurm/job, as a container sees it."""

    def __init__(self, version, others=""):
        self.version = version
        self.job = Path("c group/job").absolute()
        (self.job / "step").mkdir(parents=True)
        point = str(self.job.parent).replace(" ", "\\040")
        kind = "cgroup cgroup rw,cpu,memory" if version == 1 else "cgroup2 cgroup2 rw"
        Path("mountinfo").write_text(
            "20 1 0:5 / /nowhere rw - cgroup cgroup rw,cpuset\n"
            f"21 1 0:6 /slurm {point} rw shared:9 - {kind}\n"
        )
        listing = "4:cpu,memory:/slurm/job/step\n0::/\n" if version == 1 else "0::/slurm/job/step\n"
        Path("cgroup").write_text(listing)
        name, unlimited = ("limit_in_bytes", 2**63 - 4096) if version == 1 else ("max", "max")
        self.write(f"memory.{name}", 300 * MIB)
        self.write(f"step/memory.{name}", unlimited)
        self.write("step/cgroup.procs", others)
        self.hold(1, cache=2)
        self.count_kills(7)
        self.env = {
            "LD_PRELOAD": build_library(PROGRAMS / "other_proc.c"),
            "OTHER_PROC": Path.cwd(),
        }

    def write(self, name, value):
        Path("draft").write_text(f"{value}\n")
        Path("draft").replace(self.job / name)

    def hold(self, anonymous, shared=0, cache=0, *, locked=0, slab=0, swap=0):
        """In MiB. `locked` is of files, and no part of `cache`."""
        files = shared + cache + locked
        lists = {"active_file": cache // 2, "inactive_file": cache - cache // 2}
        stat = {"shmem": shared, "unevictable": locked, **lists}
        if self.version == 1:
            stat |= {"rss": anonymous, "cache": files, "swap": swap}
            stat = dict.fromkeys(stat, 0) | {f"total_{key}": size for key, size in stat.items()}
        else:
            stat |= {"anon": anonymous, "file": files, "slab_reclaimable": slab}
            self.write("memory.swap.current", swap * MIB)
        lines = [f"{key}_other 1\n{key} {size * MIB}" for key, size in stat.items()]
        self.write("memory.stat", "\n".join(lines))
        name = "memory.usage_in_bytes" if self.version == 1 else "memory.current"
        self.write(name, (anonymous + files + slab) * MIB)
        self.write(f"step/{name}", MIB)

    def count_kills(self, count):
        """Only version 2 counts them in the parent too."""
        if self.version == 1:
            self.write("step/memory.oom_control", f"oom_kill_disable 0\noom_kill {count}")
            self.write("memory.oom_control", "oom_kill_disable 0\noom_kill 0")
        else:
            self.write("step/memory.events", f"oom_kill {count}")
            self.write("memory.events", f"oom_kill {count + 10}")
