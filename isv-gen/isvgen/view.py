"""An ISV: functions of one build of the kernel, perhaps less some of their instructions."""

import bisect
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from isvgen.errors import IsvError
from isvgen.kernel import Function, KernelImage

# Nothing that a terminal would act on.
Text = Annotated[str, StringConstraints(max_length=4096, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")]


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
    build_id: Annotated[str, StringConstraints(to_lower=True, pattern=r"^([0-9a-fA-F]{2}){1,20}$")]
    release: Text
    text_bytes: int = Field(gt=0, lt=1 << 32)
    functions: int = Field(gt=0)

    @classmethod
    def of(cls, kernel: KernelImage) -> Self:
        return cls(
            build_id=kernel.build_id,
            release=kernel.release,
            text_bytes=kernel.text_size,
            functions=len(kernel.functions),
        )


class Member(_Record):
    """A function in the view. Names repeat in a kernel, so the offset from _stext identifies it."""

    name: Text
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

    def extents(self) -> Iterator[Extent]:
        """The trusted parts, counted from _stext."""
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
        offset = function.address - kernel.text_start
        return cls(name=function.name, offset=offset, size=function.size, reason=reason)


class Isv(_Record):
    kernel: KernelIdentity
    kind: Text
    origin: Text
    functions: tuple[Member, ...]

    @model_validator(mode="after")
    def _functions_fit_the_text(self) -> Self:
        end = 0
        for member in sorted(self.functions, key=lambda m: m.offset):
            if member.offset < end:
                raise ValueError(f"{member.name} overlaps another function, or is listed twice")
            end = member.offset + member.size
            if end > self.kernel.text_bytes:
                raise ValueError(f"{member.name} lies outside the kernel's text")
        return self

    @classmethod
    def of(cls, kernel: KernelImage, kind: str, origin: str, members: Iterable[Member]) -> Self:
        functions = tuple(sorted(members, key=lambda m: m.offset))
        identity = KernelIdentity.of(kernel)
        return cls(kernel=identity, kind=kind, origin=as_text(origin), functions=functions)

    @property
    def text_bytes(self) -> int:
        return sum(end - start for start, end in self.extents())

    def extents(self) -> list[Extent]:
        """The trusted code, counted from _stext."""
        return joined(extent for member in self.functions for extent in member.extents())

    def trust(self) -> Callable[[int], bool]:
        """A test of whether the view has the byte at that distance from _stext."""
        bounds = [bound for extent in self.extents() for bound in extent]
        return lambda offset: bisect.bisect_right(bounds, offset) % 2 == 1

    def without(self, other: "Isv") -> Self:
        offsets = {member.offset for member in other.functions}
        kept = tuple(member for member in self.functions if member.offset not in offsets)
        return self.model_copy(update={"functions": kept})

    def require_build(self, kernel: KernelImage) -> None:
        if self.kernel.build_id != kernel.build_id:
            raise IsvError(
                f"the ISV is for kernel build {self.kernel.build_id}, "
                f"but this kernel is build {kernel.build_id}"
            )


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
