"""The command line: parse, call, render, ask and exit."""
