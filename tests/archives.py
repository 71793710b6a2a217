"""Tar files and container images, made in memory."""

import hashlib
import io
import json
import tarfile
from typing import NamedTuple


class Link(NamedTuple):
    target: str
    kind: bytes = tarfile.SYMTYPE


def tar(entries):
    """By name: a file's bytes, a Link, or None for a folder. A list of pairs may repeat a name."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, what in entries.items() if isinstance(entries, dict) else entries:
            member = tarfile.TarInfo(name)
            member.mode = 0o755
            if isinstance(what, bytes):
                member.size = len(what)
            else:
                member.linkname, member.type = what or ("", tarfile.DIRTYPE)
            archive.addfile(member, io.BytesIO(what) if member.size else None)
    return content.getvalue()


def _platform(name):
    architecture, _, variant = name.partition("/")
    return {"os": "linux", "architecture": architecture} | ({"variant": variant} if variant else {})


def _configuration(process, architecture="amd64"):
    return json.dumps(_platform(architecture) | {"config": process}).encode()


def docker_files(layers, **process):
    files = {f"{number}/layer.tar": layer for number, layer in enumerate(layers)}
    manifest = [{"Config": "config.json", "Layers": list(files)}]
    return files | {
        "config.json": _configuration(process),
        "manifest.json": json.dumps(manifest).encode(),
    }


def oci_files(layers, architectures=("arm64", "amd64"), **process):
    """Each image has the layers, and a variable that names its architecture."""
    files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def blob(content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = hashlib.sha256(data).hexdigest()
        files[f"blobs/sha256/{digest}"] = data
        return {"digest": f"sha256:{digest}"}

    def image(name):
        named = process | {"Env": [*process.get("Env", ()), f"BUILT_FOR={name}"]}
        manifest = {"config": blob(_configuration(named, name)), "layers": list(map(blob, layers))}
        return blob(manifest) | {"platform": _platform(name)}

    manifests = list(map(image, architectures))
    files["index.json"] = json.dumps({"manifests": [blob({"manifests": manifests})]}).encode()
    return files
