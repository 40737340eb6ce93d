"""`python -m gasbfo` is the gasbfo command."""

import sys

from gasbfo.cli import main

if __name__ == "__main__":
    sys.exit(main())
