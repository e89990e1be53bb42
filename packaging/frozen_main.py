"""The frozen build's entry point."""

import multiprocessing

from orbital_desktop.cli import main

if __name__ == "__main__":
    # The window compiles in a child process, which is this same program.
    multiprocessing.freeze_support()
    main()
