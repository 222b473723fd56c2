"""The process that steps a batch of environments for an actor or for `dreamweir.serve`."""
