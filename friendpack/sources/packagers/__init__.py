"""The lists of files that npm, Python's back ends, cargo and Docker would pack."""
