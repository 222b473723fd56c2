"""The acting half of each agent in NumPy, which `dreamweir.Policy` runs."""
