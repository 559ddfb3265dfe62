"""The seeded fault test. Run `python -m blackbox.faults --help`."""
