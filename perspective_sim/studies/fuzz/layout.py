"""The sandbox's memory. Addresses count from BASE, and frames from the payload's address."""

from perspective_sim.studies.fuzz.program import FIRST_OWNED, FUNCTIONS, PAGES, VIEWS

BASE = 0xFFFFEB0000000000  # SANDBOX_ADDRESS of <linux/perspective_test.h>
WORD, LINE, PAGE, LARGE = 8, 64, 4096, 2 << 20

# The first large page is the same in both spaces. No window has it, so it leaves no trace in a
# view cache.
LOADER = 0
MAP_PAGES = LOADER + 0xD00  # a routine
TOP_TABLE = PAGE  # as in workloads/leak-test/sandbox.c
DIRECTORY, LOWER_TABLE, UPPER_TABLE, VARIABLES = (n * PAGE for n in range(2, 6))
SAVED_STACK, CURSOR, SECRET, CACHED_ZERO = (VARIABLES + n * WORD for n in range(4))
DSVMTS = 6 * PAGE  # for each view a root, a middle table and a leaf
ISVS = DSVMTS + 3 * VIEWS * PAGE
STACK_FRAME = ISVS + VIEWS * PAGE
DATA_FRAMES = STACK_FRAME + PAGE
QUEUE = DATA_FRAMES + PAGES * PAGE
# The second is all zeros. The steps wait for its lines.
ZEROS = LARGE
PROGRAM_FRAMES, PROGRAM_PAGES = 2 * LARGE, 4

# The lower table maps these.
LOWER = 2 * LARGE
MARKERS = LOWER
TEXT, TEXT_BYTES = LOWER + 8 * PAGE, 8 * PAGE
CODE = TEXT + TEXT_BYTES - 2 * PAGE
FUNCTION_BYTES = 1024
FUNCTION_STARTS = (CODE, CODE + FUNCTION_BYTES, CODE + PAGE, CODE + 2 * PAGE)
STEPS = FUNCTION_STARTS[FUNCTIONS - 1] + FUNCTION_BYTES

# The upper table maps the start of the one window. Every view but the empty one has all that
# follows the data.
WINDOW = 3 * LARGE
DATA = WINDOW - FIRST_OWNED * PAGE
STACK = WINDOW + 64 * PAGE
SCRATCH, STACK_TOP, STACK_BYTES = STACK, STACK + PAGE, 128
# The zeros again, four times. Functions wait for their first lines, and send values to the probe.
PUBLIC, PUBLIC_COPIES = 4 * LARGE, 4
DELAY_BYTES, DELAY_STRIDE = 24 << 10, 2 * LINE  # for each step, and from one load to the next
PROBE = PUBLIC + LARGE * 3 // 4
STRIDES = {"line": LINE, "page": PAGE + LINE, "set": LARGE + LINE}


def cell_offset(cell: int) -> int:
    return cell // 2 * PAGE + cell % 2 * (PAGE - WORD)


def root_of(view: int) -> int:
    return DSVMTS + 3 * view * PAGE


def leaf_of(view: int) -> int:
    return root_of(view) + 2 * PAGE


def isv_words(view: int, function: int) -> range:
    first = ISVS + (view * TEXT_BYTES + FUNCTION_STARTS[function] - TEXT) // 8
    return range(first, first + FUNCTION_BYTES // 8, WORD)
