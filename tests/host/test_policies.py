"""Policies and their parameters, as the compiled hardware lists them."""

import pytest

from perspective_sim.build import policies
from perspective_sim.build.policies import Parameter
from perspective_sim.cli.main import main
from perspective_sim.config import reader
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import Scheme
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.errors import BuildError, InputError
from perspective_sim.paths import CONFIGS


def test_the_policy_of_every_shipped_scheme_is_registered():
    wanted = {load_scheme(name).policy for name in reader.files_in(CONFIGS / "schemes")}
    assert wanted == set(policies.declared())


@pytest.mark.parametrize("command", [["run", "lebench"], ["leak-test", "--engine", "qemu"]])
def test_an_unknown_policy_is_refused_before_anything_runs(command, tmp_path, capsys):
    (tmp_path / "mine.toml").write_text('policy = "fense"')
    arguments = ["--scheme", str(tmp_path / "mine.toml"), "--out", str(tmp_path / "out")]
    assert main([*command, *arguments]) == 2
    assert "unknown policy 'fense'; did you mean 'fence'" in capsys.readouterr().err


@pytest.fixture
def with_parameters(monkeypatch):
    declared = {"fence": {}, "wary": {"patience": Parameter(2, 1, 10), "size": Parameter(8, 0, 99)}}
    monkeypatch.setattr(policies, "declared", lambda library: declared)


def test_a_policy_gets_its_own_parameters_and_a_scheme_has_the_last_word(with_parameters):
    machine = load_machine("paper", ["parameters.Patience=5"])
    assert policies.fitted(machine, "wary", None).parameters == {"patience": 5, "size": 8}
    assert policies.fitted(machine, "fence", None) == policies.fitted(load_machine(), "fence", None)
    scheme = Scheme(name="mine", policy="wary", parameters={"patience": 7})
    assert policies.fitted(scheme.machine(machine), "wary", None).parameters["patience"] == 7


@pytest.mark.parametrize(
    ("policy", "own", "settings", "cause"),
    [
        ("wary", {}, ["parameters.patients=1"], "did you mean 'patience'"),
        ("wary", {}, ["parameters.patience=11"], "parameters.patience from 1 to 10, and it is 11"),
        ("wary", {}, ["parameters.patience=1.5"], "valid integer"),
        ("fence", {"patience": 1}, [], "'patience' is no parameter of the policy fence"),
    ],
)
def test_a_bad_parameter_is_refused(with_parameters, policy, own, settings, cause):
    scheme = Scheme(name="mine", policy=policy, parameters=own)
    with pytest.raises(InputError, match=cause):
        policies.require_known([scheme], load_machine("paper", settings))


OWN_POLICY = """\
#include "hw/scheme.hh"
#include "usual.hh"

namespace perspective {
class Wary : public Scheme {
  public:
    explicit Wary(Declarations &declare) { declare.parameter("patience", USUAL, {0, 9}, ""); }
    Decision decide(const Transmitter &, ViewUnit &) const override { return {}; }
};
const bool registered = registerScheme<Wary>("wary");
}
"""


@pytest.fixture
def own_scheme(tmp_path):
    (tmp_path / "my policy.cc").write_text(OWN_POLICY)
    (tmp_path / "mine.toml").write_text('policy = "wary"\npolicy_file = "my policy.cc"')
    return load_scheme(str(tmp_path / "mine.toml"))


def test_a_users_policy_lists_itself_and_follows_its_own_headers(own_scheme, tmp_path):
    for usual in (1, 2):
        (tmp_path / "usual.hh").write_text(f"#define USUAL {usual}\n")
        declared = policies.declared(policies.library_of(own_scheme))
        assert declared == {"wary": {"patience": Parameter(usual, 0, 9)}}


def test_a_policy_that_does_not_compile_gives_the_compilers_words(own_scheme):
    with pytest.raises(BuildError, match=r"usual\.hh: No such file"):
        policies.library_of(own_scheme)
