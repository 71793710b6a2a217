"""Which programs a command starts, through wrappers, scripts and shells. Nothing is run."""
