"""Opening what a user brings: a root folder or its tar file, an OCI image, or `docker save`'s."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import BaseModel, Field, RootModel

from isvgen.document import read_json
from isvgen.errors import IsvError
from isvgen.layers import MAX_BYTES, LayeredRoot, Scratch
from isvgen.root import FolderRoot, Root

MAX_JSON_BYTES = 16 << 20
MAX_INDEX_DEPTH = 4
MAX_LAYERS = 256

Model = TypeVar("Model", bound=BaseModel)


class _Platform(BaseModel):
    architecture: str = "amd64"
    os: str = "linux"
    variant: str | None = None

    @property
    def is_ours(self) -> bool:
        return self.os.lower() == "linux" and self.architecture.lower() in ("amd64", "x86_64")


class _Descriptor(BaseModel):
    digest: str = Field(pattern=r"^sha(256|512):[0-9a-f]+$")
    platform: _Platform = _Platform()

    @property
    def path(self) -> str:
        return f"blobs/{self.digest.replace(':', '/')}"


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
    user: str | None = None
    volumes: dict[str, object] | None = None


class _Config(_Platform):
    config: _Process | None = None


class _Candidate(NamedTuple):
    """One of the images in a file."""

    config: _Config
    layers: list[str] | list[_Descriptor]
    variant: str | None  # if the index names it

    @property
    def level(self) -> str:
        """Of the instruction set: v1 runs on every x86-64 processor."""
        return (self.variant or self.config.variant or "v1").lower()


class _Image:
    """The files that describe an image, and its layers."""

    def __init__(self, files: Root) -> None:
        self._files, self._name = files, files.name

    def _file(self, path: str) -> Path:
        if ".." in path.split("/"):
            raise IsvError(f"{self._name} is refused: it names {path!r}, which has `..` in it")
        if not (source := self._files.file(path)):
            raise IsvError(f"{self._name} is not a whole image: it lacks {path!r}")
        if source.stat().st_size > MAX_BYTES:
            raise IsvError(f"{path!r} of {self._name} is over the limit of {MAX_BYTES:,} bytes")
        return source

    def _read(self, source: Path, model: type[Model], what: str) -> Model:
        return read_json(source, model, MAX_JSON_BYTES, f"the {what} of {self._name}")

    def _blob(self, descriptor: _Descriptor) -> Path:
        algorithm, _, digest = descriptor.digest.partition(":")
        source = self._file(descriptor.path)
        with source.open("rb") as file:
            if hashlib.file_digest(file, algorithm).hexdigest() != digest:
                raise IsvError(f"{self._name} is damaged: {descriptor.digest} has another hash")
        return source

    def _saved_images(self) -> Iterator[_Candidate]:
        listing = self._read(self._file("manifest.json"), RootModel[list[_Saved]], "manifest")
        for saved in {each.config: each for each in listing.root}.values():
            config = self._read(self._file(saved.config), _Config, "configuration")
            yield _Candidate(config, saved.layers, None)

    def _indexed_images(self) -> Iterator[_Candidate]:
        level: list[tuple[Path, str | None]] = [(self._file("index.json"), None)]
        for _ in range(MAX_INDEX_DEPTH):
            listed: dict[str, _Descriptor] = {}
            for source, variant in level:
                manifest = self._read(source, _Manifest, "manifest")
                if manifest.config:
                    config = self._read(self._blob(manifest.config), _Config, "configuration")
                    yield _Candidate(config, manifest.layers, variant)
                ours = [each for each in manifest.manifests if each.platform.is_ours]
                # An index also lists the variants that were never pulled.
                present = [each for each in ours if self._files.file(each.path)]
                listed |= {each.digest: each for each in present or ours}
            level = [(self._blob(each), each.platform.variant) for each in listed.values()]
        if level:
            raise IsvError(f"{self._name} nests its indexes more than {MAX_INDEX_DEPTH} deep")

    def _choose(self) -> _Candidate:
        """The image for x86-64 that asks least of the processor."""
        is_saved = self._files.file("manifest.json")
        images = list(self._saved_images() if is_saved else self._indexed_images())
        ours = [image for image in images if image.config.is_ours]
        if images and not ours:
            other = images[0].config
            raise IsvError(f"{self._name} is for {other.os}/{other.architecture}, not x86-64")
        lowest = min((image.level for image in ours), default="")
        chosen = [image for image in ours if image.level == lowest]
        if len(chosen) != 1:
            raise IsvError(f"{self._name} has {len(chosen)} images for linux/amd64; save just one")
        return chosen[0]

    def unpack(self, scratch: Scratch) -> Root:
        config, layers, _ = self._choose()
        if len(layers) > MAX_LAYERS:
            raise IsvError(f"{self._name} has more than the limit of {MAX_LAYERS} layers")
        root, process = LayeredRoot(self._name, scratch), config.config or _Process()
        for layer in layers:
            root.add_layer(self._file(layer) if isinstance(layer, str) else self._blob(layer))
        root.entrypoint, root.arguments = process.entrypoint or [], process.cmd or []
        root.environment = {k: v for k, _, v in (e.partition("=") for e in process.env or ())}
        root.working_folder = f"/{(process.workingdir or '').lstrip('/')}"
        root.user, root.volumes = process.user or "", list(process.volumes or ())
        if not root.resolve(root.working_folder):
            root.make_folders(root.working_folder)  # as runtimes do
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
