"""The command line. `main` starts the process, and `commands` has each subcommand."""
