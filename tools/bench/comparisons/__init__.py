"""One module for each piece of work on which tools/bench/compare times Dreamweir and a peer."""
