"""Handing work over: packs, gates and exclusions."""
