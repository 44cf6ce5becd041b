"""`python -m rtloc`, for when the script is not on the path."""

from rtloc.cli import main

if __name__ == "__main__":
    main()
