"""An ISV: a set of functions, tied to one build of the kernel."""

from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from isvgen.errors import IsvError
from isvgen.kernel import Function, KernelImage

# Nothing that a terminal would act on.
Text = Annotated[str, StringConstraints(max_length=4096, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")]


def as_text(text: str) -> str:
    """Anything, such as a file's name, made fit for a view's origin or a member's reason."""
    return "".join(c if c.isprintable() else "?" for c in text[:4096])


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
        return sum(member.size for member in self.functions)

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
