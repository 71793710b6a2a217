"""The hardware policies and their parameters, as the compiled code declares them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from perspective_sim.build import tools
from perspective_sim.build.compiled import cached_build, prerequisites
from perspective_sim.build.store import Input, cached
from perspective_sim.config import reader
from perspective_sim.config.machine import Coverage, Machine
from perspective_sim.config.scheme import Scheme
from perspective_sim.errors import InputError
from perspective_sim.paths import HW, ROOT

LISTER = Path(__file__).with_name("list_policies.cc")
LIBRARY = "libpolicy.so"
FLAGS = ("-std=c++17", f"-I{ROOT}")


@dataclass(frozen=True)
class Parameter:
    usual: int
    least: int
    most: int


def _compile_lister(out: Path) -> None:
    tools.run("g++", *FLAGS, LISTER, *sorted(HW.rglob("*.cc")), "-ldl", "-o", out / "lister")


def library_of(scheme: Scheme) -> Path | None:
    """The user's policy with its own copy of hw/, for either engine to load."""
    if scheme.policy_file is None:
        return None
    source = Path(scheme.policy_file)

    def make(out: Path) -> list[str]:
        flags, own = (*FLAGS, "-O2", "-fPIC", "-fvisibility=hidden"), out / "policy.o"
        tools.run(
            "g++", *flags, "-MD", "-xc++", "-c", f"./{source.name}", "-o", own, cwd=source.parent
        )
        shared = ("-shared", "-Wl,--no-undefined", "-o", out / LIBRARY)
        tools.run("g++", *flags, *shared, own, *sorted(HW.glob("*.cc")), "-ldl")
        return prerequisites(own.with_suffix(".d").read_text())

    def inputs() -> list[Input]:
        return [tools.toolchain("g++"), HW, source.name, source]

    doing = f"Compiling {source.name}"
    return cached_build("policy", inputs, make, doing, relative_to=source.parent) / LIBRARY


@cache
def declared(library: Path | None = None) -> dict[str, dict[str, Parameter]]:
    """The parameters of each policy in that library, or of each built-in one."""
    inputs: list[Input] = [tools.toolchain("g++"), LISTER, HW]
    lister = cached("policies", inputs, _compile_lister, "Compiling the policies") / "lister"
    policies: dict[str, dict[str, Parameter]] = {}
    parameters: dict[str, Parameter] = {}
    for line in tools.run(lister, library or "").splitlines():
        kind, name, *numbers = line.split()
        if kind == "policy":
            parameters = policies[name] = {}
        else:
            parameters[name] = Parameter(*map(int, numbers))
    return policies


def require_known(schemes: Sequence[Scheme], machine: Machine) -> None:
    """Raises InputError unless each scheme's policy exists, and takes the values that it gets."""
    libraries = [library_of(scheme) for scheme in schemes]
    for scheme, library in zip(schemes, libraries, strict=True):
        _require_fit(scheme, declared(library), machine)
    # A machine serves many schemes, so it may set any policy's parameter.
    every = (each for library in {None, *libraries} for each in declared(library).values())
    _require_among(machine.parameters, {name for parameters in every for name in parameters})


def _require_fit(
    scheme: Scheme, policies: dict[str, dict[str, Parameter]], machine: Machine
) -> None:
    if not policies:
        raise InputError(f"{scheme.policy_file} registers no policy: call registerScheme")
    if scheme.policy not in policies:
        raise InputError(f"{scheme.name}: {reader.unknown('policy', scheme.policy, policies)}")
    own = policies[scheme.policy]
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


def fitted(machine: Machine, policy: str | None, library: Path | None) -> Machine:
    """The machine as that policy sees it: with no choice left open, and no other's parameters."""
    own = declared(library)[policy] if policy else {}
    values = {name: machine.parameters.get(name, each.usual) for name, each in own.items()}
    return machine.covering(Coverage.usual_for(policy)).model_copy(update={"parameters": values})
