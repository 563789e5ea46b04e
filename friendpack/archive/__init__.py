"""The archive formats, their manifest, encryption and signatures."""
