"""Finding the seccomp profile in a file: by itself, in a runtime's config.json, or in a manifest of
Kubernetes."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import yaml

from isvgen.document import json_records
from isvgen.errors import IsvError
from isvgen.mistaken import what_it_is

MAX_YAML_CHARACTERS = 2 << 20
MAX_YAML_VALUES = 200_000  # an alias counts with all that it stands for
NULLS = ("", "~", "null", "Null", "NULL")


def _yaml_documents(text: str, label: str) -> list[object]:
    """With keys in lower case, as in our JSON. A value stays text, so 5.10 is not 5.1."""
    values = count()

    def plain(node: yaml.Node) -> object:
        if next(values) > MAX_YAML_VALUES:
            raise IsvError(f"{label} has more than the limit of {MAX_YAML_VALUES:,} values")
        if isinstance(node, yaml.MappingNode):
            return {str(plain(key)).lower(): plain(value) for key, value in node.value}
        if isinstance(node, yaml.SequenceNode):
            return [plain(item) for item in node.value]
        return None if node.value in NULLS else node.value

    if len(text) > MAX_YAML_CHARACTERS:
        raise IsvError(f"{label} is no JSON, and YAML has a limit of {MAX_YAML_CHARACTERS:,} bytes")
    text = "\n".join(line.rstrip() for line in text.split("\n"))  # PyYAML refuses a tab there
    try:
        return [plain(node) for node in yaml.compose_all(text, yaml.BaseLoader)]
    except yaml.YAMLError as error:
        problem = " ".join(str(error).split())
        raise IsvError(f"{label} is neither JSON nor YAML: {problem}{what_it_is(text)}") from error
    except RecursionError as error:
        raise IsvError(f"{label} is nested too deeply") from error


def _at(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _of_manifest(manifest: object, label: str) -> Iterator[object]:
    if str(_at(manifest, "kind")).lower() == "seccompprofile":  # of Security Profiles Operator
        if base := _at(manifest, "spec", "baseprofilename"):
            raise IsvError(
                f"{label} adds to the profile {base!r}, which it does not hold. "
                "Give the whole profile, as the operator writes it on a node"
            )
        yield _at(manifest, "spec")
    if isinstance(files := _at(manifest, "data"), dict):  # a ConfigMap
        for name, content in files.items():
            if '"defaultaction"' in str(content).lower():
                yield from json_records(str(content), f"{name} in {label}")


def _in_kubernetes(documents: list[object], label: str) -> list[object]:
    manifests: list[object] = []
    for document in documents:
        items = _at(document, "items")
        manifests += items if isinstance(items, list) else [document]
    if profiles := [each for manifest in manifests for each in _of_manifest(manifest, label)]:
        return profiles
    kinds = dict.fromkeys(str(_at(manifest, "kind")) for manifest in manifests)
    raise IsvError(
        f"{label} is a Kubernetes manifest ({', '.join(kinds)}) that holds no seccomp profile. "
        "Give the file that its localhostProfile names, or for RuntimeDefault the runtime's own"
    )


def profile_in(text: str, label: str) -> object:
    is_json = text.lstrip()[:1] in ("{", "[", "")
    documents = json_records(text, label) if is_json else _yaml_documents(text, label)
    documents = [document for document in documents if document is not None]
    if any(_at(document, "apiversion") for document in documents):
        documents = _in_kubernetes(documents, label)
    if len(documents) != 1:
        raise IsvError(f"{label} holds {len(documents)} profiles; give each in a file of its own")
    [document] = documents
    if _at(document, "ociversion") or _at(document, "linux"):
        if not (profile := _at(document, "linux", "seccomp")):
            raise IsvError(f"{label} is a runtime's config.json with no profile in linux.seccomp")
        return profile
    if not _at(document, "defaultaction"):
        other = what_it_is(text)
        if other or not isinstance(document, dict):
            raise IsvError(f"{label} is no seccomp profile{other}")
    return document
