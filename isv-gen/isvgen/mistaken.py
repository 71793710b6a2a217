"""Naming a file that was given in the place of another kind."""

import re

LOOKED_AT = 1 << 16  # characters
# The first that fits counts.
SIGNS = {
    r"\A\x7fELF": "an ELF file",
    r"\APERSPISV": "a packed view, which only the kernel reads",
    r"\APERFILE2": "a perf.data file",
    r"\A\x17\x08\x44tracing": "a binary trace, whose text `trace-cmd report` gives",
    r"\Am\u2641": "an archive of mongodump: restore it, and give the output of `mongoexport`",
    r"(?s)\A.{257}ustar": "a tar file",
    r'"format"\s*:\s*"perspective-isv"': "a view",
    r'"format"\s*:\s*"perspective-audit"': "an audit, for `isv prune --gadgets`",
    r'"\$schema"\s*:\s*"[^"]*sarif': "SARIF; of our own audit, give audit.json",
    r'"ociVersion"\s*:': "a runtime's config.json, for `isv static --seccomp`",
    r'^apiVersion:|"apiVersion"\s*:': "a Kubernetes manifest",
    r'"defaultAction"\s*:': "a seccomp profile, for `isv static --seccomp`",
    r'"diff_ids"\s*:': "the configuration of an image",
    r'"HostConfig"\s*:': "the output of `docker inspect`",
    r"^services:": "a Compose file",
    r"^# tracer: |^cpus=\d|\[\d{3}\] .{0,24}\d: ": "ftrace's text, for `isv import`",
    r"\) += (?:-?\d|\?)|usecs/call": "a log of strace, for `isv static --strace`",
    r"\(\) warn: ": "smatch's output, for `isv prune --gadgets`",
}


def what_it_is(text: str) -> str:
    """A sentence to end an error with, or nothing."""
    for sign, kind in SIGNS.items():
        if re.search(sign, text[:LOOKED_AT], re.MULTILINE | re.IGNORECASE):
            return f". It looks like {kind}"
    return ""
