"""A workload's containers and their neighbours, as the job that sets them up and runs them."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import isvgen
from perspective_sim.build.kernel import Kernel
from perspective_sim.config.container import Container, Disk, Role
from perspective_sim.config.rehearsal import Rehearsal
from perspective_sim.config.workload import ImageWorkload, OneCoreSize, Size, Workload
from perspective_sim.guest import image, rootfs
from perspective_sim.guest.console import OUTPUT_PREFIX, WORKLOAD_ENDED
from perspective_sim.guest.job import Domain, Guest, script_guest, windows_of

Domains = Mapping[Role, Domain | None]
SEED = '--seed "$seed"'
FILTER_FD = 7
MARKERS_FD = 9  # as in workloads/guest/marker.h
NO_MARKERS = f"{MARKERS_FD}<&-"
REHEARSAL_FDS = '4<"$(markers_of rehearsal)" 5<>cue 6>&8'  # as in workloads/guest/launch.c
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
    domains: Domains


def for_all(domain: Domain | None) -> Domains:
    """The same views for a server and its client, which are still two domains."""
    return {"workload": domain, "client": domain}


def _to_log(name: str) -> str:
    return f'>>"$(log_of {name})" 2>&1'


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

    def _in_archive(self, name: str, workload: Workload, command: Sequence[str]) -> list[str]:
        return [name, self._file(image.root_archive(workload).read_bytes(), "tar"), *command]

    def alone(self, workload: Workload, size: Size, domain: Domain | None) -> str:
        """The command of a scene with no other container, for one that marks its own regions."""
        words = self._in_archive("workload", workload, workload.command_line(size))
        return f"{self._start_of('workload', domain)} {SEED} {shlex.join(words)}"

    def _launch_in_image(self, name: str, container: Container, launch: Sequence[str]) -> str:
        words = []
        for volume in container.volumes:
            device = self._device(volume.disk) if volume.disk else ""
            words += ["--volume", f"{device}:{'ro' if volume.read_only else 'rw'}:{volume.target}"]
        words += [name, self._device(container.disk), "launch", f"--folder={container.folder}"]
        words += [f"--user={container.user.id}", *(f"--group={g}" for g in container.user.groups)]
        words += [f"--env={key}={value}" for key, value in container.environment.items()]
        files = ""
        if container.seccomp_filter:
            words.append(f"--filter={FILTER_FD}")
            files = f" {FILTER_FD}<{self._file(container.seccomp_filter, 'bpf')}"
        return shlex.join([*words, *launch, *container.command]) + files

    def _launch(
        self, name: str, workload: Workload, role: Role, size: Size, options: Sequence[str]
    ) -> str:
        """What follows the options of `container`. These `options` are those of `launch`."""
        ready = workload.ready if isinstance(workload, ImageWorkload) and role == "client" else []
        awaited = [f"--await={len(ready)}" if ready else "--await-listener"] * (role == "client")
        launch = [*options, *awaited, "--", *ready]
        if isinstance(workload, ImageWorkload):
            return self._launch_in_image(name, workload.containers[role], launch)
        server = [*workload.command, *size.arguments]
        command = workload.command_line(size) if role == workload.timed else server
        return shlex.join(self._in_archive(name, workload, ["launch", *launch, *command]))

    def _set_up(self, name: str, size: Size, domain: Domain | None, rest: str) -> None:
        start = "taskset -c 0 " * isinstance(size, OneCoreSize) + self._start_of(name, domain)
        self.lines.append(f"set_up {name} {start} --pause --init /bin/launch {rest}")

    def _add_server(self, name: str, workload: Workload, size: Size, domains: Domains) -> str:
        """If the workload has one. Gives the option with which its client shares its loopback."""
        if not workload.client:
            return ""
        command = self._launch(name, workload, "workload", size, ())
        self._set_up(name, size, domains["workload"], f"{command} {NO_MARKERS} {_to_log(name)}")
        return f'--network "$(network_of {name})"'

    def add_measured(
        self, workload: Workload, size: Size, domains: Domains, rehearsal: Rehearsal | None
    ) -> None:
        timed, network = workload.timed, self._add_server("workload", workload, size, domains)
        options, files = [], []
        if isinstance(workload, ImageWorkload):
            options.append(f"--time={size.tests['command']}")
            files.append(_to_log(timed))
        if rehearsal:
            options.append(f"--rehearse={rehearsal.runs}")
            files.append(REHEARSAL_FDS)
            self.files["after-rehearsal.sh"] = rehearsal.after_each.encode()
            self.lines.append("mkfifo cue")
        command = " ".join([self._launch(timed, workload, timed, size, options), *files])
        self._set_up(timed, size, domains[timed], f"{SEED} {network} {command}")

    def add_neighbour(self, first: str, neighbour: Neighbour) -> None:
        workload, domains = neighbour.workload, neighbour.domains
        size, marks = workload.size(NEIGHBOURS_SIZE), not isinstance(workload, ImageWorkload)
        network = self._add_server(first, workload, size, domains)
        name = f"{first}-client" if workload.client else first
        command = self._launch(name, workload, workload.timed, size, ["--repeat"])
        markers = f'{MARKERS_FD}<"$(markers_of {name})"' if marks else NO_MARKERS
        rest = f"{network} {command} {markers} {_to_log(name)}"
        self._set_up(name, size, domains[workload.timed], rest)
        if marks:
            self.lines.append(f"run_until_ready {name} {first if network else ''}")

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
    domains: Domains,
    *,
    neighbours: Sequence[Neighbour] = (),
    rehearsal: Rehearsal | None = None,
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
    is_image = isinstance(workload, ImageWorkload)
    if is_image or workload.client or neighbours or rehearsal:
        scene.add_measured(workload, size, domains, rehearsal)
        if isinstance(workload, ImageWorkload) and workload.is_neighbour:  # alone only to be traced
            scene.lines.append(f"end_after {NEIGHBOURS_TRACE_SECONDS} workload")
        command = scene.command(workload.timed)
    else:
        command = scene.alone(workload, size, domains["workload"])
    if is_image:
        reports += "echo @perspective region 0 command 1\n"
        reports += f"tail -c {MOST_OUTPUT_BYTES} {workload.timed}.log | {QUOTED}\n"
    if domains["workload"]:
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
    return replace(guest, disks=tuple(scene.disks), keeps_output=is_image)
