"""What a seed changes: which pages and slab objects the guest's allocators hand out next."""

import random

FILES = 96
MOST_BYTES = 48 << 10


def shuffling_script(seed: int) -> str:
    """It fills files of drawn sizes, and removes a drawn half. The seed 0 does nothing."""
    if not seed:
        return ""
    chance, names = random.Random(seed), [f"ballast-{n}" for n in range(FILES)]
    # By random() alone, whose sequence Python promises to keep.
    fills = [f"printf %{1 + int(chance.random() * MOST_BYTES)}s >{name}\n" for name in names]
    doomed = sorted(names, key=lambda _: chance.random())[: FILES // 2]
    return f"{''.join(fills)}rm {' '.join(doomed)}\n"
