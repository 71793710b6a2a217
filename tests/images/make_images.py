"""Container images made of Debian's packages, as `docker save` would write them.

usage: make_images.py FOLDER [NAME]...

Some of the packages' programs run on the host, which must be a Debian 12 or later.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from perspective_sim.build import debian

SOURCES = Path(__file__).parent / "sources"
NOBODY, POSTGRES = 65534, 999
POSTGRES_PROGRAMS, POSTGRES_DATA = "usr/lib/postgresql/15/bin", "var/lib/postgresql/data"
JAVA = "usr/lib/jvm/java-17-openjdk-amd64"
AB = ["--client-image", "ab.tar", "--client", "ab -q -c 4 -n 100 http://127.0.0.1:8080/"]
PGBENCH = ["--client", "pgbench -h localhost -n -c 2 -t 25", "--ready", "pg_isready -h localhost"]
# What each is measured with, in the folder that has the images.
OPTIONS = {"python": [], "postgres": PGBENCH, "go": AB, "jvm": AB}


def _install(root, *packages):
    shutil.copytree(debian.for_guest(*packages).root, root, symlinks=True, dirs_exist_ok=True)
    accounts = {"root": 0, "postgres": POSTGRES, "nobody": NOBODY}
    (root / "etc").mkdir(exist_ok=True)
    users = (f"{name}:x:{id_}:{id_}::/:/bin/sh\n" for name, id_ in accounts.items())
    (root / "etc/passwd").write_text("".join(users))
    (root / "etc/group").write_text("".join(f"{n}:x:{id_}:\n" for n, id_ in accounts.items()))


def _run(*command, **how):
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL, **how)


def python(root):
    _install(root, "python3", "dash", "coreutils")
    (root / "app").mkdir()
    shutil.copy(SOURCES / "orders.py", root / "app")
    Path(shutil.copy(SOURCES / "entry.sh", root)).chmod(0o755)
    return {
        "Entrypoint": ["/entry.sh"],
        "Cmd": ["python3", "orders.py", "100"],
        "WorkingDir": "/app",
        "Env": ["REPORTS=/var/reports"],
    }


def postgres(root):
    _install(root, "postgresql-15", "dash")
    programs, data = root / POSTGRES_PROGRAMS, root / POSTGRES_DATA
    data.mkdir(parents=True)
    how = {"env": {"LD_LIBRARY_PATH": root / "usr/lib/x86_64-linux-gnu"}, "cwd": root}
    if os.geteuid() == 0:  # which it refuses
        os.chown(data, NOBODY, NOBODY)
        how["user"] = NOBODY
    _run(programs / "initdb", "--no-sync", "--no-locale", "-Atrust", "-Upostgres", data, **how)
    with (SOURCES / "pgbench.sql").open() as tables:
        _run(programs / "postgres", "--single", "-F", "-D", data, "postgres", stdin=tables, **how)
    return {
        "User": "postgres",
        "Cmd": ["postgres", "-k", "/tmp"],
        "Env": [f"PATH=/{POSTGRES_PROGRAMS}:/usr/bin:/bin", f"PGDATA=/{POSTGRES_DATA}"],
        "Volumes": {f"/{POSTGRES_DATA}": {}},
    }


def go(root):
    compiler = debian.without_dependencies("golang-1.19-go", "golang-1.19-src").root
    home = compiler / "usr/lib/go-1.19"
    with tempfile.TemporaryDirectory() as cache:
        env = {"GOROOT": home, "GOCACHE": cache, "GOPATH": cache, "CGO_ENABLED": "0"}
        build = ("build", "-trimpath", "-o", root / "server", SOURCES / "server.go")
        _run(home / "bin/go", *build, env=env)
    return {"User": str(NOBODY), "Entrypoint": ["/server"]}


def jvm(root):
    _install(root, "openjdk-17-jre-headless")
    compiler = debian.without_dependencies(
        "openjdk-17-jre-headless", "openjdk-17-jdk-headless"
    ).root
    # Its link to these settings leads out of the unpacked package.
    security = f"-J-Djava.security.properties={compiler}/etc/java-17-openjdk/security/java.security"
    _run(compiler / JAVA / "bin/javac", security, "-d", root / "app", SOURCES / "Server.java")
    return {"User": "nobody", "Cmd": [f"/{JAVA}/bin/java", "Server"], "WorkingDir": "/app"}


def ab(root):
    """The client of the two web servers."""
    _install(root, "apache2-utils")
    return {}


RECIPES = {recipe.__name__: recipe for recipe in (python, postgres, go, jvm, ab)}


def _owned(member):
    member.uid = member.gid = POSTGRES if member.name.startswith(f"./{POSTGRES_DATA}") else 0
    member.uname = member.gname = ""
    return member


def make(name, folder):
    image, listing = folder / f"{name}.tar", [{"Config": "config.json", "Layers": ["layer.tar"]}]
    with tempfile.TemporaryDirectory() as scratch:
        root, layer = Path(scratch, "root"), Path(scratch, "layer.tar")
        root.parent.chmod(0o755)
        root.mkdir()
        settings = {"os": "linux", "architecture": "amd64", "config": RECIPES[name](root)}
        with tarfile.open(layer, "w") as archive:
            archive.add(root, ".", filter=_owned)
        with tarfile.open(image, "w") as archive:
            archive.add(layer, layer.name)
            for file, content in {"config.json": settings, "manifest.json": listing}.items():
                member, data = tarfile.TarInfo(file), json.dumps(content).encode()
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return image


if __name__ == "__main__":
    out, *names = sys.argv[1:]
    Path(out).mkdir(parents=True, exist_ok=True)
    for each in names or RECIPES:
        print(make(each, Path(out)))
