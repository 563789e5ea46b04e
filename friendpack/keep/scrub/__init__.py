"""`scrub`: take secrets out of the context, today's and every moment's."""
