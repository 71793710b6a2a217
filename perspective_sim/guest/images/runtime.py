"""What `docker run` decides: a container from an image, and from what its user has changed."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import isvgen
from isvgen.root import DEFAULT_PATH
from perspective_sim.config.container import Container, Role
from perspective_sim.config.workload import Client, ImageWorkload, OneCoreSize, Size
from perspective_sim.errors import InputError
from perspective_sim.guest.images import disks, seccomp, users, volumes

SIZES = {
    # On two cores, the time of a short run depends on where its threads happen to wake.
    "quick": OneCoreSize(time_limit_minutes=60, tests={"command": 3}),
    "paper": Size(time_limit_minutes=20160, tests={"command": 20}),
    "trace": Size(time_limit_minutes=20, tests={"command": 1}),
}
MOST_WORDS_BYTES = 1 << 20  # of a command and its environment


@dataclass(frozen=True)
class Changes:
    command: Sequence[str] = ()  # in place of the image's Cmd
    entrypoint: str | None = None  # which drops the Cmd too. An empty one is none.
    user: str | None = None
    env: Sequence[str] = ()
    volumes: Sequence[str] = ()
    seccomp: Path | None = None


def _command(image: isvgen.Root, changes: Changes) -> tuple[str, ...]:
    if changes.entrypoint is None:
        entrypoint, arguments = image.entrypoint, changes.command or image.arguments
    else:
        entrypoint, arguments = [changes.entrypoint], changes.command
    if not (words := (*([] if entrypoint == [""] else entrypoint), *arguments)):
        raise InputError(f"{image.name} does not say what to run; give --command")
    return words


def _variables(given: Sequence[str]) -> Iterator[tuple[str, str]]:
    """A name alone has the value that it has here, if any."""
    for text in given:
        name, has_value, value = text.partition("=")
        if not name:
            raise InputError(f"--env {text}: want NAME=VALUE")
        if has_value or name in os.environ:
            yield name, value if has_value else os.environ[name]


def _as_started(root: isvgen.Root, container: Container) -> isvgen.Root:
    mounted = volumes.Mounted(root, container.volumes)
    mounted.entrypoint, mounted.environment = [*container.command], {**container.environment}
    mounted.working_folder = container.folder
    return mounted


def _container(image: disks.Image, changes: Changes, role: Role) -> Container:
    root = image.listing
    user = users.look_up(changes.user or root.user, image.passwd, image.group, root.name)
    usual = {"PATH": DEFAULT_PATH, "HOSTNAME": role, "HOME": user.home}
    container = Container(
        disk=image.disk,
        command=_command(root, changes),
        environment=usual | root.environment | dict(_variables(changes.env)),
        folder=root.working_folder,
        user=user,
        volumes=volumes.of(root.volumes, changes.volumes, user),
        seccomp_filter=seccomp.filter_of(changes.seccomp) if changes.seccomp else b"",
    )
    variables = (f"{name}={value}" for name, value in container.environment.items())
    words = "".join([*container.command, *variables, container.folder, *root.volumes])
    if "\0" in words or len(words) > MOST_WORDS_BYTES:
        raise InputError(f"the settings of {root.name} have a NUL, or are over 1 MB long")
    _as_started(root, container).find_program(container.command[0])
    return container


@contextmanager
def root_of(container: Container) -> Iterator[isvgen.Root]:
    """Its files, with its command and environment. This unpacks the image again."""
    with isvgen.open_root(container.disk.source) as root:
        yield _as_started(root, container)


@dataclass(frozen=True)
class ClientOptions:
    command: Sequence[str]
    image: Path | None = None  # else the server's
    ready: Sequence[str] = ()  # a command that succeeds once the server is


def _client_container(server: disks.Image, changes: Changes, client: ClientOptions) -> Container:
    image = disks.of_image(client.image) if client.image else server
    own = Changes(client.command, entrypoint="", env=changes.env, volumes=changes.volumes)
    container = _container(image, own, "client")
    if client.ready:
        _as_started(image.listing, container).find_program(client.ready[0])
    return replace(container, volumes=tuple(each for each in container.volumes if each.disk))


def image_workload(
    path: Path, changes: Changes | None = None, client: ClientOptions | None = None
) -> ImageWorkload:
    """Its one test, `command`, is a run of the client, or else of the image's command."""
    image, changes = disks.of_image(path), changes or Changes()
    containers: dict[Role, Container] = {"workload": _container(image, changes, "workload")}
    if client:
        containers["client"] = _client_container(image, changes, client)
    return ImageWorkload(
        name="image",
        folder=image.disk.file.parent,
        statistic="mean",
        command=list(containers["workload"].command),
        client=Client(command=list(containers["client"].command)) if client else None,
        sizes=SIZES,
        containers=containers,
        ready=list(client.ready) if client else [],
    )
