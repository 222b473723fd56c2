"""Makes Gymnasium environments, and translates their spaces into Dreamweir's named arrays."""
