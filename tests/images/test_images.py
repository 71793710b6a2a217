"""Stock programs from Debian's packages, each under its static and its dynamic view."""

import subprocess
import sys
from pathlib import Path

import pytest

from perspective_sim.cli.main import main
from perspective_sim.results import metrics, record

pytestmark = [pytest.mark.guest, pytest.mark.slow]

AB = ["--client-image", "ab.tar", "--client", "ab -q -c 4 -n 100 http://127.0.0.1:8080/"]
PGBENCH = ["--client", "pgbench -h localhost -n -c 2 -t 25", "--ready", "pg_isready -h localhost"]
# Each one's options, and what its output must say.
IMAGES = {
    "python": ([], "100 orders, 48150 cents"),
    "postgres": (PGBENCH, "actually processed: 50/50"),
    "go": (AB, "Complete requests:      100\nFailed requests:        0"),
    "jvm": (AB, "Complete requests:      100\nFailed requests:        0"),
}


@pytest.mark.parametrize("name", IMAGES)
def test_an_image_is_measured_from_one_command(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = Path(__file__).with_name("make_images.py")
    subprocess.run([sys.executable, script, ".", name, "ab"], check=True)
    options, said = IMAGES[name]
    schemes = ["--scheme", "perspective-static,perspective", "--boots", "1"]
    assert main(["run", "--image", f"{name}.tar", *options, *schemes, "--out", "out"]) == 0
    result = record.load(tmp_path / "out")
    assert all(said in run.output for run in result.schemes.values())
    static, dynamic = (
        metrics.of_scheme(result, scheme)["all"]["holds_isv_outside_pki"]
        for scheme in ("perspective-static", "perspective")
    )
    assert dynamic < 2
    assert static < 50
