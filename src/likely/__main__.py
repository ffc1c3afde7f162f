"""`python -m likely`."""

from likely.cli.main import main

if __name__ == "__main__":
    main()
