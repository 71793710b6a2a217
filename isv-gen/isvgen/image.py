"""Opening what a user brings: a root folder or its tar file, an OCI image, or `docker save`'s."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, Field, RootModel

from isvgen.document import read_json
from isvgen.errors import IsvError
from isvgen.layers import LayeredRoot, Scratch
from isvgen.root import FolderRoot, Root

MAX_JSON_BYTES = 16 << 20
MAX_INDEX_DEPTH = 4
MAX_LAYERS = 256

Model = TypeVar("Model", bound=BaseModel)


class _Platform(BaseModel):
    architecture: str = "amd64"
    os: str = "linux"

    @property
    def is_ours(self) -> bool:
        return (self.os.lower(), self.architecture.lower()) == ("linux", "amd64")


class _Descriptor(BaseModel):
    digest: str = Field(pattern=r"^sha(256|512):[0-9a-f]+$")
    platform: _Platform = _Platform()


class _Manifest(BaseModel):
    """An OCI index or manifest."""

    manifests: list[_Descriptor] = []
    config: _Descriptor | None = None
    layers: list[_Descriptor] = []


class _Saved(BaseModel):
    """An image in the manifest.json of `docker save`."""

    config: str
    layers: list[str]


class _Process(BaseModel):
    entrypoint: list[str] | None = None
    cmd: list[str] | None = None
    env: list[str] | None = None
    workingdir: str | None = None


class _Config(_Platform):
    config: _Process | None = None


class _Image:
    """The files that describe an image, and its layers."""

    def __init__(self, files: Root) -> None:
        self._files, self._name = files, files.name

    def _file(self, path: str) -> Path:
        if ".." in path.split("/"):
            raise IsvError(f"{self._name} is refused: it names {path!r}, which has `..` in it")
        if not (source := self._files.file(path)):
            raise IsvError(f"{self._name} is not a whole image: it lacks {path!r}")
        return source

    def _read(self, source: Path, model: type[Model], what: str) -> Model:
        return read_json(source, model, MAX_JSON_BYTES, f"the {what} of {self._name}")

    def _blob(self, descriptor: _Descriptor) -> Path:
        algorithm, _, digest = descriptor.digest.partition(":")
        source = self._file(f"blobs/{algorithm}/{digest}")
        with source.open("rb") as file:
            if hashlib.file_digest(file, algorithm).hexdigest() != digest:
                raise IsvError(f"{self._name} is damaged: {descriptor.digest} has another hash")
        return source

    def _only(self, images: list[Model]) -> Model:
        if len(images) != 1:
            raise IsvError(f"{self._name} has {len(images)} images for linux/amd64; save just one")
        return images[0]

    def _parts(self) -> list[Path]:
        """The configuration, then the layers from the bottom."""
        if self._files.file("manifest.json"):
            listing = self._read(self._file("manifest.json"), RootModel[list[_Saved]], "manifest")
            saved = self._only(listing.root)
            return [self._file(path) for path in (saved.config, *saved.layers)]
        source = self._file("index.json")
        for _ in range(MAX_INDEX_DEPTH):
            manifest = self._read(source, _Manifest, "manifest")
            if manifest.config:
                return [self._blob(part) for part in (manifest.config, *manifest.layers)]
            ours = {each.digest: each for each in manifest.manifests if each.platform.is_ours}
            source = self._blob(self._only(list(ours.values())))
        raise IsvError(f"{self._name} nests its indexes more than {MAX_INDEX_DEPTH} deep")

    def unpack(self, scratch: Scratch) -> Root:
        configuration, *layers = self._parts()
        config = self._read(configuration, _Config, "configuration")
        if not config.is_ours:
            raise IsvError(f"{self._name} is for {config.os}/{config.architecture}, not x86-64")
        if len(layers) > MAX_LAYERS:
            raise IsvError(f"{self._name} has more than the limit of {MAX_LAYERS} layers")
        root, process = LayeredRoot(self._name, scratch), config.config or _Process()
        for layer in layers:
            root.add_layer(layer)
        root.entrypoint, root.arguments = process.entrypoint or [], process.cmd or []
        root.environment = {k: v for k, _, v in (e.partition("=") for e in process.env or ())}
        root.working_folder = f"/{(process.workingdir or '').lstrip('/')}"
        return root


def _is_image(files: Root) -> bool:
    has_programs = files.resolve("/bin") or files.resolve("/usr")
    return bool(files.file("oci-layout") or (files.file("manifest.json") and not has_programs))


@contextmanager
def open_root(path: Path) -> Iterator[Root]:
    """An archive is unpacked in a temporary folder, which is removed afterwards."""
    if not (path.is_file() or path.is_dir()):
        raise IsvError(f"there is no file or folder {path}")
    files: Root = FolderRoot(path)
    if path.is_dir() and not _is_image(files):
        yield files
        return
    packed = [e.source for _, e in files.walk() if e.kind == "file"] if path.is_dir() else [path]
    with tempfile.TemporaryDirectory(prefix="perspective-") as folder:
        scratch = Scratch(Path(folder), sum(file.stat().st_size for file in packed))
        if path.is_file():
            files = LayeredRoot(str(path), scratch)
            files.add_layer(path)
        yield _Image(files).unpack(scratch) if _is_image(files) else files
