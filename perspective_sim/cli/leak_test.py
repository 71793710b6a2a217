"""perspective leak-test"""

import argparse

from perspective_sim.cli import options, output
from perspective_sim.config import reader
from perspective_sim.config.cases import load_cases
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import load_scheme
from perspective_sim.engines.parallel import Pool
from perspective_sim.errors import InputError
from perspective_sim.studies.leaks import runner
from perspective_sim.studies.leaks.progress import discard

DEFAULT_SCHEMES = (
    "spot",
    "spot-nopti",
    "fence",
    "dom",
    "stt",
    "control-open",
    "dsv-only",
    "perspective",
    "perspective-weak",
    "perspective-static",
    "perspective++",
    "perspective-tuned",
)
TIME_LIMIT_SECONDS = 3600


def register(commands: options.Commands) -> None:
    summary = "Attack planted gadgets in the simulated guest, and show which schemes stop which."
    parser = options.add_command(commands, "leak-test", leak_test, summary)
    options.add_schemes(parser, DEFAULT_SCHEMES)
    add = parser.add_argument
    add("--case", type=options.names, action="extend", metavar="A,B", help="only these cases")
    add("--keep-traces", action="store_true", help="keep what the engine saw of each case")
    add("--resume", action="store_true", help="keep the schemes that --out already holds")
    options.add_simulation(parser, engine="gem5", machine="paper-classic")


def leak_test(args: argparse.Namespace) -> int:
    if args.resume and not args.out:
        raise InputError("--resume needs --out, the folder of the run to go on with")
    cases = load_cases()
    cases = reader.pick("case", args.case or cases, cases)
    schemes = [load_scheme(name) for name in args.scheme or DEFAULT_SCHEMES]
    machine, engine = load_machine(args.machine, args.set or ()), options.engine(args)
    folder = options.claimed_folder(args, "leak-test")
    out = folder.begin()
    with output.progress_lines() as progress:
        pool = Pool(args.time_limit or TIME_LIMIT_SECONDS, args.jobs, progress)
        matrix = runner.run(
            engine,
            cases,
            schemes,
            machine,
            out,
            pool,
            home=folder,
            keep_traces=args.keep_traces,
            resume=args.resume,
        )
    status = output.conclude(args, matrix, out)
    if not matrix.failed():
        discard(folder.path)
    return status
