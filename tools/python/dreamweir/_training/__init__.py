"""The parts of `dreamweir.train`."""
