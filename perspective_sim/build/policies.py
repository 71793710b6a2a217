"""The hardware policies and their parameters, as the compiled hw/ declares them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from perspective_sim.build import tools
from perspective_sim.build.store import Input, cached
from perspective_sim.config import reader
from perspective_sim.config.machine import Coverage, Machine
from perspective_sim.config.scheme import Scheme
from perspective_sim.errors import InputError
from perspective_sim.paths import HW, ROOT

LISTER = Path(__file__).with_name("list_policies.cc")


@dataclass(frozen=True)
class Parameter:
    usual: int
    least: int
    most: int


def _list(out: Path) -> None:
    sources = sorted(HW.rglob("*.cc"))
    tools.run("g++", "-std=c++17", f"-I{ROOT}", LISTER, *sources, "-o", out / "lister")
    (out / "policies.txt").write_text(tools.run(out / "lister"))


@cache
def declared() -> dict[str, dict[str, Parameter]]:
    """The parameters of each policy."""
    inputs: list[Input] = [tools.toolchain("g++"), LISTER, HW]
    listing = cached("policies", inputs, _list, "Compiling the policies") / "policies.txt"
    policies: dict[str, dict[str, Parameter]] = {}
    parameters: dict[str, Parameter] = {}
    for line in listing.read_text().splitlines():
        kind, name, *numbers = line.split()
        if kind == "policy":
            parameters = policies[name] = {}
        else:
            parameters[name] = Parameter(*map(int, numbers))
    return policies


def require_known(scheme: Scheme, machine: Machine) -> None:
    """Raises InputError unless the scheme's policy exists, and takes the values that it gets."""
    policies = declared()
    if scheme.policy not in policies:
        raise InputError(f"{scheme.name}: {reader.unknown('policy', scheme.policy, policies)}")
    own = policies[scheme.policy]
    # A machine serves many schemes, so it may set any policy's parameter.
    _require_among(machine.parameters, {name for each in policies.values() for name in each})
    _require_among(scheme.parameters, set(own), f"the policy {scheme.policy}")
    for name, value in scheme.machine(machine).parameters.items():
        if name in own and not own[name].least <= value <= own[name].most:
            raise InputError(
                f"the policy {scheme.policy} takes parameters.{name} from {own[name].least} "
                f"to {own[name].most}, and it is {value}"
            )


def _require_among(given: dict[str, int], known: set[str], whose: str = "any policy") -> None:
    for name in given:
        if not known:
            raise InputError(f"{name!r} is no parameter of {whose}")
        if name not in known:
            raise InputError(reader.unknown("parameter", name, known))


def fitted(machine: Machine, policy: str | None) -> Machine:
    """The machine as that policy sees it: with no choice left open, and no other's parameters."""
    own = declared()[policy] if policy else {}
    values = {name: machine.parameters.get(name, each.usual) for name, each in own.items()}
    return machine.covering(Coverage.usual_for(policy)).model_copy(update={"parameters": values})
