"""Runs `python -m dreamweir.from_diamond`."""

import sys

from dreamweir.from_diamond import main

sys.exit(main())
