"""A workload's containers and their neighbours, as the job that sets them up and runs them."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import isvgen
from perspective_sim.build.kernel import Kernel
from perspective_sim.config.container import Container, Disk, Role
from perspective_sim.config.workload import ImageWorkload, OneCoreSize, Size, Workload
from perspective_sim.guest import image, rootfs
from perspective_sim.guest.console import OUTPUT_PREFIX, WORKLOAD_ENDED
from perspective_sim.guest.job import Domain, Guest, script_guest, windows_of

Domains = Mapping[Role, Domain | None]
LAUNCH = ("--init", "/bin/launch")
FILTER_FD = 7
MARKERS_FD = 9  # as in workloads/guest/marker.h
NEIGHBOURS_SIZE = "quick-x32"  # so that little of their time goes to starting again
NEIGHBOURS_TRACE_SECONDS = 5
MOST_OUTPUT_BYTES = 256 << 10
# So that no line of a container's can pass for a report.
QUOTED = f"""tr -d '\\r' | awk '{{ print "{OUTPUT_PREFIX}" $0 }}'"""
ON_FAILURE = f"""\
if [ -e failed ]; then
    read -r name status <failed
    [ ! -e "$name.log" ] || tail -c 2000 "$name.log" | {QUOTED}
    echo "@perspective failed $name $status"
fi
"""


@dataclass(frozen=True)
class Neighbour:
    """It runs over and over beside the measured workload, and its markers mark nothing."""

    workload: Workload
    domain: Domain | None


class _Scene:
    """The calls of workloads/guest/containers.sh, and the files and disks that they name."""

    def __init__(self, traced: Role | None) -> None:
        self.lines: list[str] = []
        self.files: dict[str, bytes] = {}
        self.disks: list[Disk] = []
        self._traced, self._devices = traced, 0

    def _file(self, data: bytes, suffix: str) -> str:
        """Containers that are alike share one."""
        name = next((n for n, d in self.files.items() if d == data), f"{len(self.files)}.{suffix}")
        self.files[name] = data
        return name

    def _device(self, disk: Disk) -> str:
        """A new one each time, so that no two containers share a page cache."""
        if disk not in self.disks:
            self.disks.append(disk)
        window = windows_of(self.disks)[self.disks.index(disk)]
        # The hash puts the disk in every key that has the job.
        self.lines.append(f"attach_disk {window.address:#x} {window.size:#x} # {disk.hash}")
        self._devices += 1
        return f"/dev/mtdblock{self._devices - 1}"

    def _start_of(self, name: str, domain: Domain | None) -> str:
        views = domain.arguments(self._file(isvgen.pack(domain.isv), "isv")) if domain else []
        traced = ["--traced"] if name == self._traced else []
        return shlex.join(["container", *views, *traced, "--keep-root"])

    def own(self, workload: Workload, size: Size, domain: Domain | None) -> tuple[str, str]:
        """One that marks its own regions: its `container` command, before and after its options."""
        archive = self._file(image.root_archive(workload).read_bytes(), "tar")
        command = shlex.join(["workload", archive, *workload.command_line(size)])
        return f'{self._start_of("workload", domain)} --seed "$seed"', command

    def set_up(self, name: str, start: str, rest: str) -> None:
        self.lines.append(f"set_up {name} {start} --pause {rest}")

    def add_image(
        self,
        name: str,
        container: Container,
        size: Size,
        domain: Domain | None,
        launch: Sequence[str],
        options: str = "",
    ) -> None:
        """`launch` ends the options of workloads/guest/launch.c, and `options` are the shell's."""
        words = [*LAUNCH]
        for volume in container.volumes:
            device = self._device(volume.disk) if volume.disk else ""
            words += ["--volume", f"{device}:{'ro' if volume.read_only else 'rw'}:{volume.target}"]
        words += [name, self._device(container.disk), "launch", f"--folder={container.folder}"]
        words += [f"--user={container.user.id}", *(f"--group={g}" for g in container.user.groups)]
        words += [f"--env={key}={value}" for key, value in container.environment.items()]
        files = f'>>"$(log_of {name})" 2>&1'
        if container.seccomp_filter:
            words.append(f"--filter={FILTER_FD}")
            files += f" {FILTER_FD}<{self._file(container.seccomp_filter, 'bpf')}"
        command = shlex.join([*words, *launch, *container.command])
        start = "taskset -c 0 " * isinstance(size, OneCoreSize) + self._start_of(name, domain)
        self.set_up(name, start, f"{options} {command} {files}")

    def add_neighbour(self, name: str, neighbour: Neighbour) -> None:
        workload, domain = neighbour.workload, neighbour.domain
        size, launch = workload.size(NEIGHBOURS_SIZE), ["--repeat", "--"]
        if isinstance(workload, ImageWorkload):
            container = workload.containers["workload"]
            self.add_image(name, container, size, domain, launch, f"{MARKERS_FD}<&-")
            return
        archive = self._file(image.root_archive(workload).read_bytes(), "tar")
        command = shlex.join(
            [*LAUNCH, name, archive, "launch", *launch, *workload.command_line(size)]
        )
        files = f'{MARKERS_FD}<"$(markers_of {name})" >>"$(log_of {name})" 2>&1'
        self.set_up(name, self._start_of(name, domain), f"{command} {files}")
        self.lines.append(f"run_until_ready {name}")

    def add_measured_image(self, workload: ImageWorkload, size: Size, domains: Domains) -> None:
        timed, options, ready = workload.timed, '--seed "$seed"', workload.ready
        launch = [f"--time={size.tests['command']}"]
        if timed == "client":
            server = workload.containers["workload"]
            self.add_image("workload", server, size, domains["workload"], ["--"])
            options += ' --network "$(network_of workload)"'
            launch.append(f"--await={len(ready)}" if ready else "--await-listener")
        launch += ["--", *ready]
        self.add_image(timed, workload.containers[timed], size, domains[timed], launch, options)

    def command(self, timed: Role) -> str:
        """The one that runs all that has been added."""
        lines = [". ./containers.sh", "read -r seed <seed", *self.lines]
        script = "\n".join([*lines, f"run_until_the_end_of {timed}\n"])
        self.files["containers.sh"] = (rootfs.GUEST_SOURCES / "containers.sh").read_bytes()
        self.files["scene.sh"] = script.encode(errors="surrogateescape")
        return "sh -e ./scene.sh"


def workload_guest(
    kernel: Kernel,
    options: Sequence[str],
    workload: Workload,
    size: Size,
    domain: Domain | None,
    *,
    client: Domain | None = None,
    neighbours: Sequence[Neighbour] = (),
    traced: Role | None = None,
    afterwards: str = "",
    beforehand: str = "",
) -> Guest:
    """A guest that runs the workload in a container, and its client, if it has one, in another.

    ftrace watches the `traced` one from the start of its command: making a container is no part
    of its view. Root runs the scripts `beforehand` and `afterwards` outside the containers.
    """
    scene, reports = _Scene(traced), ""
    if neighbours:
        scene.lines.append("export HAS_NEIGHBOURS=1")
    for number, neighbour in enumerate(neighbours, 1):
        scene.add_neighbour(f"neighbour-{number}", neighbour)
    if isinstance(workload, ImageWorkload):
        scene.add_measured_image(workload, size, {"workload": domain, "client": client})
        if workload.is_neighbour:  # which runs alone only to be traced
            scene.lines.append(f"end_after {NEIGHBOURS_TRACE_SECONDS} workload")
        command = scene.command(workload.timed)
        reports += "echo @perspective region 0 command 1\n"
        reports += f"tail -c {MOST_OUTPUT_BYTES} {workload.timed}.log | {QUOTED}\n"
    elif neighbours:
        scene.set_up("workload", *scene.own(workload, size, domain))
        command = scene.command("workload")
    else:
        command = " ".join(scene.own(workload, size, domain))
    if domain:
        reports += "sed 's/^/@perspective stat /' /sys/fs/cgroup/workload/perspective.stat\n"
    script = [
        f"{beforehand}read -r seed <seed",
        "outcome=0",
        f"{'ftrace-run ' * bool(traced)}{command} || outcome=$?",
        # ftrace-run says it itself, ahead of its reports.
        "" if traced else f"printf %s {shlex.quote(WORKLOAD_ENDED)}",
        ON_FAILURE + '[ "$outcome" = 0 ] || exit "$outcome"',
        reports + afterwards,
    ]
    guest = script_guest(kernel, options, "\n".join(script), scene.files)
    keeps_output = isinstance(workload, ImageWorkload)
    return replace(guest, disks=tuple(scene.disks), keeps_output=keeps_output)
