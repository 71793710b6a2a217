"""Which programs an image's command starts. Here a program is no more than an ELF header."""

import pytest

import isvgen
from archives import Link, docker_files, tar
from isvgen import IsvError
from isvgen.program.launch import follow
from resaving import WAYS

ELF = b"\x7fELF\x02" + bytes(11) + b"\x02\0\x3e\0"
NAMES = "sh bash env tini gosu nohup timeout flock xargs find awk python3 chown dirname own-init"
PROGRAMS = [f"/bin/{name}" for name in f"{NAMES} busybox a b c unused".split()]
PROGRAMS += ["/opt/my app/run me", "/opt/a", "/srv/a"]
FILES = dict.fromkeys(PROGRAMS, ELF) | {
    "usr/bin/env": Link("/bin/env"),
    "sbin/init": Link("../bin/tini"),
    "bin/nice": Link("busybox"),
    "bin/for-arm": ELF[:18] + b"\xb7\0",
    "lib/libown.so": ELF,
    "etc/common.sh": b"helper() { b; }\nAPP=c\n",
    "etc/start.d/1.sh": b"#!/bin/sh\nb",
    "etc/start.d/2.sh": b"c # in Latin-1: \xe9",
    "srv/job.py": b"#!/usr/bin/env python3\n",
    "srv/job.own": b"#!/bin/a\n",
}


@pytest.fixture
def started(saved):
    """The programs, with those of /bin by their names."""

    def programs(*command, script=b"", **process):
        layer = tar(FILES | {"opt/start": script})
        image = docker_files([layer], Entrypoint=command, **process)
        with isvgen.open_root(saved(tar(image))) as root:
            found = {root.resolve(path) for path in isvgen.default_programs(root)}
        return "all" if found == set(PROGRAMS) else {path.removeprefix("/bin/") for path in found}

    return programs


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("a --serve", "a"),
        ("set -eu -o pipefail; a && b || exec c", "a b c"),
        ("a | b & (c)", "a b c"),
        ("if a; then b; elif true; then :; else c; fi", "a b c"),
        ("while a; do case $X in y) b;; esac; done", "a b"),
        ('echo "$(a)" `b` <(c)', "a b c"),
        ('X=$(a); [ -n "`b`" ]; export Y="$(c)"', "a b c"),
        ("echo ${X:-`a`} ${X#$(b)}", "a b"),
        ("a <<-END\n\t$(b) `c`\nEND", "a b c"),
        ("a <<'END'\n$(b) `c`\nEND", "a"),
        ("echo a '$(b)' # c", ""),
        ("exec 2>&1 a; true && >log nohup 2>&1 b", "a nohup b"),
        ("a\n\\b", "a b"),
        ("APP=b; APP=a; $APP", "a"),
        ("APP=a; [ $X ] && APP=b; $APP", "a b"),
        ("if [ $X ]; then APP=a; else APP=b; fi; $APP", "a b"),
        ("APP=a; (APP=b); $APP", "a"),
        ('RUN="nohup a"; $RUN; "${OTHER:-b}"; : "${LAST:=c}"; $LAST', "nohup a b c"),
        ("P=a; for i in 1 2; do $P; P=b; done", "a b"),
        ("P=a; f() { P=b; [ $X ] && return; P=c; }; f; $P", "a b c"),
        ('run() { "$@"; }; never() { b; }; run a', "a"),
        ('set -- b a; shift; exec "$@"', "a"),
        ("again() { a; again; }; again", "a"),
        ("stop() { b; }; trap stop TERM; trap 'c' EXIT; trap - INT", "b c"),
        ("eval 'a; b'; command c; command -v unused", "a b c"),
        (". /etc/common.sh; helper; $APP", "b c"),
        ('for f in /etc/start.d/*.sh; do "$f"; done', "b c"),
        ('for f in /etc/start.d/*; do . "$f"; done', "b c"),
        ("cd /opt; ./a", "/opt/a"),
        ("PATH=/opt:$PATH; a", "/opt/a"),
        ("export APP=a; sh -c '$APP'", "a"),
        ("APP=a; bash -ec '${APP:-b}'", "bash a b"),
        ("sh -c 'exec \"$1\"' name a", "a"),
        ("env -u X PATH=/opt a", "env /opt/a"),
        ("export APP=a PATH=/opt; /bin/env -i sh -c '${APP:-b}'", "env b"),
        ("env -C /srv ./a", "env /srv/a"),
        ('timeout -s KILL "$WAIT" gosu b a', "timeout gosu a"),
        ("flock /lock -c 'a; b'", "flock a b"),
        ("find / -exec a {} + | xargs -n 1 b", "find a xargs b"),
        ("busybox sh -c a; nice -n 1 b", "busybox a b"),
        ("own-init --flag sh -c a", "own-init a"),
        ("for-arm || a", "a"),
        ("chown a /bin/b; awk '{ print $1 }'", "chown awk"),
    ],
)
def test_a_script_is_followed_to_what_it_starts_and_no_further(started, script, expected):
    assert started("sh", "-c", script) == {"sh", *expected.split()}


@pytest.mark.parametrize(
    "script",
    [
        "absent",
        "$SET_BY_THE_USER",
        '"$(a)"',
        "APP=a; read APP; $APP",
        'APP=a; while b; do APP="$APP"x; done; $APP',
        'eval "$(a)"',
        "N=a; ((N++)); $N",
        "nohup $APP",
        "cd $FOLDER; ./a",
        "PATH=$OTHER:$PATH; a",
        ". /absent.sh",
        "sh /absent.sh",
        "a | sh",
        "bash -lc a",
        "echo `a` `b`",
        "if a; then",
        "python3 -m http.server",
        "/srv/job.py",
        "/srv/job.own",
        "awk 'BEGIN { system(\"a\") }'",
        "find / -exec {} ';'",
        "b | xargs nohup",
        "b | xargs -I % sh -c %",
        "LD_PRELOAD=$(b) a",
        'X=\'eval "$X"\'; eval "$X"',
        "(" * 3000 + " a " + ") " * 3000,
    ],
    ids=lambda script: script[:40],
)
def test_every_executable_is_taken_where_a_command_cannot_be_resolved(started, script):
    assert started("sh", "-c", script) == "all"


def test_a_script_with_too_many_commands_is_not_followed_to_its_end(started, monkeypatch):
    monkeypatch.setattr(follow, "MAX_COMMANDS", 30)
    assert started("sh", "-c", "a;" * 10) == {"sh", "a"}
    assert started("sh", "-c", "a;" * 40) == "all"


@pytest.mark.parametrize("way", ["as written", "CRLF", "BOM", "trailing spaces"])
def test_an_entry_script_runs_the_images_cmd(started, way):
    script = WAYS[way]('#!/usr/bin/env bash\nb\nexec "$@"\n')
    found = started("/sbin/init", "--", "/opt/start", script=script, Cmd=["a", "-v"])
    assert found == {"tini", "env", "bash", "a", "b"}


@pytest.mark.parametrize("arguments", [["a"], ["--port", "1"]])
def test_a_script_that_starts_itself_as_another_user(started, arguments):
    script = b"""#!/bin/sh
        [ "${1#-}" = "$1" ] || set -- a "$@"
        [ -O /etc ] && exec gosu nobody "$0" "$@"
        exec "$@"
    """
    assert started("/opt/start", script=script, Cmd=arguments) == {"sh", "gosu", "a"}


def test_the_images_environment_and_working_folder_count(started):
    assert started("./a", WorkingDir="/srv") == {"/srv/a"}
    assert started("sh", "-c", "${APP:-b}", Env=["PATH=/opt:/bin", "APP=a"]) == {"sh", "/opt/a"}
    assert started("bash", "-c", "helper", Env=["BASH_ENV=/etc/common.sh"]) == {"bash", "b"}


@pytest.mark.parametrize(
    "line", ['"$(dirname "$0")/my app/run me"', r"/opt/my\ app/run' 'me", "/opt/my*/run*"]
)
def test_names_may_have_spaces(started, line):
    found = started("/opt/start", script=f"#!/bin/sh\n{line}".encode())
    assert found - {"dirname"} == {"sh", "/opt/my app/run me"}


def test_an_image_that_cannot_start_is_refused_with_the_cause(started):
    with pytest.raises(IsvError, match="has no program 'absent'"):
        started("absent")
    with pytest.raises(IsvError, match=r"cannot start /opt/start.*'/bin/zsh' is not found"):
        started("/opt/start", script=b"#!/bin/zsh\n")
