"""What the `isv` commands share."""

import argparse
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import isvgen
from isvgen.view import as_text
from perspective_sim.build import kernel
from perspective_sim.cli import isv_output
from perspective_sim.errors import InputError
from perspective_sim.views import static_analysis


def add_kernel(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--vmlinux", type=Path, help="default: the kernel built here")


def kernel_of(args: argparse.Namespace) -> isvgen.KernelImage:
    return isvgen.KernelImage(args.vmlinux or kernel.build(kernel.USUAL.under(args.kernel)).vmlinux)


def add_view_and_kernel(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="an ISV file")
    parser.add_argument("--vmlinux", type=Path, help="its kernel, unless that was built here")


def kernel_of_view(args: argparse.Namespace, isv: isvgen.Isv) -> isvgen.KernelImage:
    image = (None if args.vmlinux else kernel.built(isv.kernel.build_id)) or kernel_of(args)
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


def summarise(
    args: argparse.Namespace,
    isv: isvgen.Isv,
    shares: Mapping[str, isvgen.Share] | None = None,
    **lists: Sequence[str],
) -> int:
    whole, count = isv.kernel, len(isv.functions)
    reasons = Counter(member.reason.partition(":")[0] for member in isv.functions)
    left_out = 100 * (1 - count / whole.functions)
    data = isv.model_dump(exclude={"functions"}) | {
        "functions": count,
        "text_bytes": isv.text_bytes,
        "functions_left_out_pct": left_out,
        "reasons": reasons,
        **({"subsystems": {name: s._asdict() for name, s in shares.items()}} if shares else {}),
        **lists,
    }
    lines = [
        f"view       {isv.kind}: {isv.origin}",
        f"kernel     {whole.release}, build {whole.build_id}",
        f"functions  {count:,} of {whole.functions:,} ({left_out:.1f}% left out)",
        *(f"           {number:,} {reason}" for reason, number in reasons.most_common()),
        f"code       {isv.text_bytes:,} bytes",
        *(f"{name:10} {s.in_view:,} of {s.in_kernel:,}" for name, s in (shares or {}).items()),
        *(line for heading, items in lists.items() if items for line in listing(heading, items)),
    ]
    isv_output.emit(args, data, "\n".join(lines))
    return 0


def save(args: argparse.Namespace, isv: isvgen.Isv, **lists: Sequence[str]) -> int:
    isvgen.save(isv, args.output)
    return summarise(args, isv, None, **lists)
