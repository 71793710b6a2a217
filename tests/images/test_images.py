"""Stock programs from Debian's packages, each under its static and its dynamic view."""

import pytest

from images.make_images import OPTIONS, make
from perspective_sim.cli.main import main
from perspective_sim.results import metrics, record

pytestmark = [pytest.mark.guest, pytest.mark.slow]

ALL_SERVED = "Complete requests:      100\nFailed requests:        0"
OUTPUTS = {
    "python": "100 orders, 48150 cents",
    "postgres": "actually processed: 50/50",
    "go": ALL_SERVED,
    "jvm": ALL_SERVED,
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_an_image_is_measured_from_one_command(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make(name, tmp_path)
    make("ab", tmp_path)
    options, said = OPTIONS[name], OUTPUTS[name]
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
