"""What the `isv` commands share."""

import argparse
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import isvgen
from isvgen import bpf
from isvgen.view import as_text
from perspective_sim.build import kernel
from perspective_sim.build.kernel import distribution
from perspective_sim.cli import isv_output
from perspective_sim.errors import InputError
from perspective_sim.views import static_analysis

DEBIANS = "debian"  # as --vmlinux: the cloud kernel that Debian ships


def add_kernel(
    parser: argparse.ArgumentParser, about: str = "default: the kernel built here"
) -> None:
    parser.add_argument("--vmlinux", help=f"a file, or {DEBIANS} for Debian's own; {about}")
    parser.add_argument(
        "--kernel-modules",
        action="append",
        default=[],
        metavar="PATH",
        help="a module of that kernel, or a folder of them (default: those of its debug package); "
        "for the kernel built here, a module's name",
    )


def given_kernel(args: argparse.Namespace) -> isvgen.KernelImage:
    """That of --vmlinux."""
    is_debians = args.vmlinux.lower() == DEBIANS
    vmlinux = distribution.debug_vmlinux() if is_debians else Path(args.vmlinux)
    return isvgen.KernelImage(vmlinux, [*map(Path, args.kernel_modules)] or None)


def kernel_of(
    args: argparse.Namespace, *fragments: str, modules: Iterable[str] = ()
) -> isvgen.KernelImage:
    """The fragments and further modules are for a kernel that is built here."""
    if args.vmlinux:
        return given_kernel(args)
    spec = kernel.USUAL.under(args.kernel).with_fragments(*fragments)
    files = [Path(word) for word in args.kernel_modules if "/" in word or ".ko" in word]
    names = {word for word in args.kernel_modules if Path(word) not in files}
    built = kernel.build_modules(spec, names.union(modules))
    return isvgen.KernelImage(kernel.build(spec).vmlinux, [*files, *built])


def add_view_and_kernel(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="an ISV file")
    add_kernel(parser, "the view's kernel, unless that was built here")


def kernel_at_hand(args: argparse.Namespace, isv: isvgen.Isv) -> isvgen.KernelImage | None:
    """Without building one that nobody asked for."""
    if not (args.vmlinux or args.kernel_modules):
        return kernel.built(isv.kernel.build_id, isv.modules)
    image = kernel_of(args)
    isv.require_build(image)
    return image


def kernel_of_view(args: argparse.Namespace, isv: isvgen.Isv) -> isvgen.KernelImage:
    image = kernel_at_hand(args, isv) or kernel_of(args)
    isv.require_build(image)
    return image


def add_symbols_only(parser: argparse.ArgumentParser) -> None:
    about = "do without the kernel's debug information, and so miss inlined copies"
    parser.add_argument("--symbols-only", action="store_true", help=about)


@contextmanager
def needing_inline_frames() -> Iterator[None]:
    try:
        yield
    except isvgen.NoInlineFramesError as error:
        raise InputError(f"{error}. Give a vmlinux that has it, or --symbols-only") from error


def resolver(args: argparse.Namespace, image: isvgen.KernelImage) -> isvgen.Resolver:
    return isvgen.Resolver(image, static_analysis.graph_cache(), symbols_only=args.symbols_only)


def listing(heading: str, items: Sequence[str]) -> list[str]:
    shown = [as_text(item) for item in items]
    one_a_line = any(" " in item for item in items)
    lines = shown if one_a_line else textwrap.wrap(" ".join(shown), 88, break_on_hyphens=False)
    return [f"{heading.replace('_', ' ')}: {len(items):,}", *(f"  {line}" for line in lines)]


def _by_file(isv: isvgen.Isv, own: int) -> Iterator[str]:
    whole = isv.kernel.functions
    yield f"vmlinux    {own:,} of {whole:,} ({100 * (1 - own / whole):.1f}% left out)"
    used = f"in {len(isv.modules_used):,} of {len(isv.modules):,} modules"
    yield f"modules    {len(isv.functions) - own:,} of {isv.out_of - whole:,}, {used}"


def summarise(
    args: argparse.Namespace,
    isv: isvgen.Isv,
    shares: Mapping[str, isvgen.Share] | None = None,
    **lists: Sequence[str],
) -> int:
    whole, count = isv.kernel, len(isv.functions)
    reasons = Counter(member.reason.partition(":")[0] for member in isv.functions)
    left_out = 100 * (1 - count / isv.out_of)
    own = sum(not member.module for member in isv.functions)
    lists = {"bpf_programs": bpf.symbols_of(isv.bpf_programs), **lists}
    data = isv.model_dump(include={"kernel", "kind", "origin"}) | {
        "functions": count,
        "functions_out_of": isv.out_of,
        "text_bytes": isv.text_bytes,
        "functions_left_out_pct": left_out,
        "functions_of_vmlinux": own,
        "kernel_modules_used": sorted(isv.modules_used),
        "reasons": reasons,
        **({"subsystems": {name: s._asdict() for name, s in shares.items()}} if shares else {}),
        **lists,
    }
    lines = [
        f"view       {isv.kind}: {isv.origin}",
        f"kernel     {whole.release}, build {whole.build_id}",
        f"functions  {count:,} of {isv.out_of:,} ({left_out:.1f}% left out)",
        *(f"           {number:,} {reason}" for reason, number in reasons.most_common()),
        *(_by_file(isv, own) if isv.modules else ()),
        f"code       {isv.text_bytes:,} bytes",
        *(f"{name:10} {s.in_view:,} of {s.in_kernel:,}" for name, s in (shares or {}).items()),
        *(line for heading, items in lists.items() if items for line in listing(heading, items)),
    ]
    isv_output.emit(args, data, "\n".join(lines))
    return 0


def save(args: argparse.Namespace, isv: isvgen.Isv, **lists: Sequence[str]) -> int:
    isvgen.save(isv, args.output)
    return summarise(args, isv, None, **lists)
