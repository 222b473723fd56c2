"""The page of `dreamweir web` and `dreamweir serve`."""
