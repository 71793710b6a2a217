"""An ISV: functions of one build of the kernel, perhaps less some of their instructions."""

import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from isvgen.errors import IsvError
from isvgen.kernel import Function, KernelImage, Place

# Nothing that a terminal would act on.
Text = Annotated[str, StringConstraints(max_length=4096, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")]
BuildId = Annotated[str, StringConstraints(to_lower=True, pattern=r"^([0-9a-fA-F]{2}){1,20}$")]
Tag = Annotated[str, StringConstraints(to_lower=True, pattern=r"^[0-9a-fA-F]{16}$")]


def as_text(text: str) -> str:
    """Anything, such as a file's name, made fit for a view's origin or a member's reason."""
    return "".join(c if c.isprintable() else "?" for c in text[:4096])


Extent = tuple[int, int]  # its first byte, and the byte after its last


def joined(extents: Iterable[Extent]) -> list[Extent]:
    """In order, and as few as can be. They must not overlap."""
    found: list[Extent] = []
    for start, end in sorted(extents):
        found.append((found.pop()[0] if found and found[-1][1] == start else start, end))
    return found


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class KernelIdentity(_Record):
    build_id: BuildId
    release: Text
    text_bytes: int = Field(gt=0, lt=1 << 32)
    functions: int = Field(gt=0)

    @classmethod
    def of(cls, kernel: KernelImage) -> Self:
        return cls(
            build_id=kernel.build_id,
            release=kernel.release,
            text_bytes=kernel.text_size,
            functions=len(kernel.own_functions),
        )


class ModuleIdentity(_Record):
    name: Annotated[str, StringConstraints(pattern=r"^[0-9A-Za-z_]{1,64}$")]
    build_id: BuildId
    text_bytes: int = Field(ge=0, lt=1 << 32)
    functions: int = Field(ge=0)


class Member(_Record):
    """A function in the view. Names repeat in a kernel, so its place identifies it: the offset
    from _stext, or from the start of its module's text."""

    name: Text
    module: Text = ""
    offset: int = Field(ge=0)
    size: int = Field(gt=0)
    reason: Text
    holes: tuple[Extent, ...] = ()  # what is not trusted, counted from the function's start

    @model_validator(mode="after")
    def _holes_fit(self) -> Self:
        bounds = [0, *(bound for hole in self.holes for bound in hole), self.size]
        if bounds != sorted(bounds) or any(start == end for start, end in self.holes):
            raise ValueError(f"the holes of {self.name} are empty, out of order, or outside it")
        return self

    @property
    def place(self) -> Place:
        return self.module, self.offset

    @property
    def label(self) -> str:
        """As the kernel prints it."""
        return f"{self.name} [{self.module}]" if self.module else self.name

    def extents(self) -> Iterator[Extent]:
        """The trusted parts, counted like `offset`."""
        bounds = [0, *(bound for hole in self.holes for bound in hole), self.size]
        for start, end in zip(bounds[::2], bounds[1::2], strict=True):
            if start < end:
                yield self.offset + start, self.offset + end

    @property
    def untrusted_bytes(self) -> set[int]:
        return {byte for hole in self.holes for byte in range(*hole)}

    def lacking(self, untrusted: Iterable[int]) -> Self:
        """With holes at exactly these bytes."""
        holes = tuple(joined((byte, byte + 1) for byte in untrusted))
        return self.model_copy(update={"holes": holes})

    @classmethod
    def of(cls, kernel: KernelImage, function: Function, reason: str) -> Self:
        (module, offset), name = kernel.place_of(function), function.name
        return cls(name=name, module=module, offset=offset, size=function.size, reason=reason)


class Isv(_Record):
    kernel: KernelIdentity
    kind: Text
    origin: Text
    modules: tuple[ModuleIdentity, ...] = ()  # all that it was made among, used or not
    bpf_programs: tuple[Tag, ...] = ()
    functions: tuple[Member, ...]

    @model_validator(mode="after")
    def _functions_fit_the_text(self) -> Self:
        sizes = {module.name: module.text_bytes for module in self.modules}
        if len({len(self.modules), len(sizes), len({m.build_id for m in self.modules})}) > 1:
            raise ValueError("a module is listed twice")
        sizes[""], end = self.kernel.text_bytes, ("", 0)
        for member in sorted(self.functions, key=lambda m: m.place):
            if member.module not in sizes:
                raise ValueError(f"{member.label} is in a module that the view does not list")
            if member.place < end:
                raise ValueError(f"{member.label} overlaps another function, or is listed twice")
            end = (member.module, member.offset + member.size)
            if end[1] > sizes[member.module]:
                whose = "module" if member.module else "kernel"
                raise ValueError(f"{member.label} lies outside the {whose}'s text")
        return self

    @classmethod
    def of(
        cls,
        kernel: KernelImage,
        kind: str,
        origin: str,
        members: Iterable[Member],
        bpf_programs: Iterable[str] = (),
    ) -> Self:
        modules = tuple(
            ModuleIdentity(
                name=m.name, build_id=m.build_id, text_bytes=len(m.text), functions=len(m.functions)
            )
            for m in kernel.modules.values()
        )
        return cls(
            kernel=KernelIdentity.of(kernel),
            kind=kind,
            origin=as_text(origin),
            modules=modules,
            bpf_programs=tuple(sorted(set(bpf_programs))),
            functions=tuple(sorted(members, key=lambda m: m.place)),
        )

    @property
    def text_bytes(self) -> int:
        return sum(end - start for member in self.functions for start, end in member.extents())

    @property
    def out_of(self) -> int:
        """The number of functions in its kernel and modules."""
        return self.kernel.functions + sum(module.functions for module in self.modules)

    @property
    def modules_used(self) -> set[str]:
        return {member.module for member in self.functions if member.module}

    def extents(self) -> list[Extent]:
        """The trusted code of the kernel itself, counted from _stext."""
        return joined(e for member in self.functions if not member.module for e in member.extents())

    def extents_of_modules(self) -> dict[ModuleIdentity, list[Extent]]:
        found = defaultdict[str, list[Extent]](list)
        for member in self.functions:
            found[member.module] += member.extents()
        return {module: joined(found[module.name]) for module in self.modules if found[module.name]}

    def trust(self) -> Callable[[int], bool]:
        """A test of whether the view has the byte at that distance from _stext."""
        bounds = [bound for extent in self.extents() for bound in extent]
        return lambda offset: bisect.bisect_right(bounds, offset) % 2 == 1

    def with_functions(self, members: Iterable[Member], **changes: object) -> Self:
        """It keeps its modules, of which the kernel at hand may have only some."""
        functions = tuple(sorted(members, key=lambda m: m.place))
        return self.model_validate(dict(self) | changes | {"functions": functions})

    def without(self, other: "Isv") -> Self:
        places = {member.place for member in other.functions}
        kept = tuple(member for member in self.functions if member.place not in places)
        programs = tuple(tag for tag in self.bpf_programs if tag not in other.bpf_programs)
        return self.model_copy(update={"functions": kept, "bpf_programs": programs})

    def require_build(self, kernel: KernelImage) -> None:
        if self.kernel.build_id != kernel.build_id:
            raise IsvError(
                f"the ISV is for kernel build {self.kernel.build_id}, "
                f"but this kernel is build {kernel.build_id}"
            )
        for module in self.modules:
            if (given := kernel.modules.get(module.name)) and given.build_id != module.build_id:
                raise IsvError(
                    f"the ISV is for build {module.build_id} of the module {module.name}, "
                    f"but {given.path} is build {given.build_id}"
                )

    def require_code(self, kernel: KernelImage) -> None:
        """For work that would be wrong if it skipped one of the view's modules."""
        self.require_build(kernel)
        if absent := sorted(self.modules_used - kernel.modules.keys()):
            raise IsvError(f"the ISV has code of modules that were not given: {', '.join(absent)}")


def empty_view(kernel: KernelImage) -> Isv:
    return Isv.of(kernel, "empty", "no code", ())


def full_view(kernel: KernelImage) -> Isv:
    members = (Member.of(kernel, function, "all") for function in kernel.functions)
    return Isv.of(kernel, "full", "every function", members)


def named_view(kernel: KernelImage, names: Iterable[str]) -> Isv:
    """The functions with these symbols, and their parts. To distrust all the code of a function,
    which may also have been inlined, use Resolver.view_of."""
    found: set[Function] = set()
    for name in names:
        if not (functions := kernel.functions_named(name)):
            raise IsvError(f"{kernel.path} has no function {name!r}; it may have been inlined")
        found |= functions
    return Isv.of(kernel, "named", "by name", (Member.of(kernel, f, "named") for f in found))
