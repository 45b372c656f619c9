"""The trusted core: before and after in, verdict out. It imports nothing above `lean`."""
