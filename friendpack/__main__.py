"""Run the command line as `python -m friendpack`."""

from friendpack.cli.app import main

if __name__ == "__main__":
    main()
