"""What we know of programs that start other programs, by their names."""

import re
from typing import NamedTuple

from isvgen.program.launch.state import UNKNOWN, State, UnresolvedError, Words

SHELLS = {"sh", "ash", "dash", "bash", "rbash", "hush", "ksh", "mksh"}
MULTICALL = {"busybox", "toybox"}
# What these start is written in another language, or in files of their own.
OPAQUE = re.compile(
    r"(python|pypy|perl|ruby|php|php-fpm|lua|luajit|tclsh|expect|guile|erlexec)[\d.]*"
    r"|node|nodejs|deno|bun|java|dotnet|mono|R|Rscript|julia|uwsgi|zsh|fish|t?csh|pwsh|execlineb"
    r"|g?make|init|systemd|openrc.*|runit|runsv|runsvdir|s6-(svscan|supervise|linux-init.*)"
    r"|supervisord|monit|crond?|supercronic|x?inetd|sshd|dropbear|login|su|runuser|sudo|doas"
    r"|run-parts|start-stop-daemon|chroot|nsenter|unshare|watch|script|parallel"
)
AWKS = {"awk", "gawk", "mawk", "nawk"}
# These handle the files that they are given, and run none of them.
INERT = {
    "cat",
    "chgrp",
    "chmod",
    "chown",
    "cmp",
    "cp",
    "basename",
    "dirname",
    "echo",
    "grep",
    "head",
    "id",
    "ln",
    "ls",
    "mkdir",
    "mv",
    "pgrep",
    "pidof",
    "pkill",
    "killall",
    "printf",
    "readlink",
    "realpath",
    "rm",
    "sed",
    "stat",
    "tail",
    "test",
    "[",
    "touch",
    "tr",
    "which",
}


class Wrapper(NamedTuple):
    """It runs the command that follows its options and operands."""

    valued: str = ""  # the options whose value is the next word
    operands: int = 0


WRAPPERS = {
    "env": Wrapper("-u --unset -C --chdir -a --argv0"),
    "tini": Wrapper("-p -e"),
    "tini-static": Wrapper("-p -e"),
    "docker-init": Wrapper("-p -e"),
    "dumb-init": Wrapper("-r --rewrite"),
    "catatonit": Wrapper(),
    "gosu": Wrapper(operands=1),
    "su-exec": Wrapper(operands=1),
    "setuidgid": Wrapper(operands=1),
    "s6-setuidgid": Wrapper(operands=1),
    "chpst": Wrapper("-u -U -b -e -n -l -L -m -d -o -p -f -c"),
    "setpriv": Wrapper("--reuid --regid --euid --egid --groups --inh-caps --bounding-set"),
    "nohup": Wrapper(),
    "setsid": Wrapper(),
    "nice": Wrapper("-n --adjustment"),
    "ionice": Wrapper("-c --class -n --classdata"),
    "chrt": Wrapper(operands=1),
    "taskset": Wrapper(operands=1),
    "numactl": Wrapper("-i -m -N -C -p"),
    "prlimit": Wrapper(),
    "stdbuf": Wrapper("-i -o -e"),
    "time": Wrapper("-f --format -o --output"),
    "timeout": Wrapper("-k --kill-after -s --signal", operands=1),
    "flock": Wrapper("-w --timeout -E --conflict-exit-code", operands=1),
    "xargs": Wrapper("-a -d -E -I -L -n -P -s"),
}


def unwrap(name: str, words: Words, state: State) -> Words:
    """The command in a wrapper's arguments. What `env` sets goes into the state."""
    valued, operands = WRAPPERS[name].valued.split(), WRAPPERS[name].operands
    placeholder = ""
    while words and (words[0].startswith("-") or operands or (name == "env" and "=" in words[0])):
        word, words = words[0], words[1:]
        if name == "flock" and word in ("-c", "--command") and not operands:
            return ("/bin/sh", "-c", *words)
        if name == "env" and (split := re.match(r"-[iv]*S|--split-string=?", word)):
            text, words = (word[split.end() :], words) if word[split.end() :] else _first(words)
            words = (*(UNKNOWN if re.search(r"[$'\"\\]", w) else w for w in text.split()), *words)
        elif word.startswith("-"):
            value, words = _first(words) if word in valued else (word[2:], words)
            placeholder = value or "{}" if word.startswith(("-I", "-i")) else placeholder
            if name == "env":
                _apply_option_of_env(word, value, state)
        elif name == "env":
            variable, _, value = word.partition("=")
            state.assign(variable, [value], export=True)
        else:
            operands -= 1
    if name == "xargs" and words:
        return (*(w.replace(placeholder, UNKNOWN) if placeholder else w for w in words), UNKNOWN)
    return words


def _apply_option_of_env(option: str, value: str, state: State) -> None:
    if option.startswith(("-C", "--chdir")):
        state.assign("PWD", state.absolute(value.removeprefix("chdir=")))
    elif option.startswith(("-u", "--unset")):
        state.assign(value.removeprefix("unset="), [None])
    elif option in ("-", "-i", "--ignore-environment"):
        state.variables = {"PWD": state.values("PWD")}
        state.assign("PATH", ["/bin:/usr/bin"], export=True)


def _first(words: Words) -> tuple[str, Words]:
    return words[0] if words else "", words[1:]


def commands_of_find(words: Words) -> list[Words]:
    commands = []
    for index, word in enumerate(words):
        if word in ("-exec", "-execdir", "-ok", "-okdir"):
            rest = words[index + 1 :]
            end = next((at for at, last in enumerate(rest) if last in (";", "+")), len(rest))
            commands.append(tuple(part.replace("{}", UNKNOWN) for part in rest[:end]))
    return commands


def check_awk(words: Words) -> None:
    """Only a program on the command line, with no pipe and no system(), surely starts nothing."""
    starts = (re.search(r"^-f|^--file|\bsystem\b|(?<!\|)\|(?!\|)", word) for word in words)
    if any(starts) or words[:1] == (UNKNOWN,):
        raise UnresolvedError("its awk program may start others")


def shell_arguments(words: Words) -> tuple[bool, Words]:
    """Whether a shell is given `-c`, and what follows its options."""
    letters = ""
    while words and words[0].startswith(("-", "+")):
        option, words = _first(words)
        if option in ("-", "--"):
            break
        letters += {"--login": "l"}.get(option, "") if option.startswith("--") else option
        words = words[1:] if re.fullmatch(r"[-+]\w*[oO]|--rcfile|--init-file", option) else words
    if not words or "s" in letters:
        raise UnresolvedError("a shell reads its commands from its input")
    if set(letters) & set("li"):
        raise UnresolvedError("a shell reads its user's start-up files")
    return "c" in letters, words
