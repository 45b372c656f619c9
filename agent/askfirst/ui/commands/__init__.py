"""Each command imports what it needs, so that `--help` and `status` are quick."""
