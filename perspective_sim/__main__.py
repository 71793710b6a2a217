import sys

from perspective_sim.cli.main import main

sys.exit(main())
