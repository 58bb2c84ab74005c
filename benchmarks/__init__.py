"""dcrawl's speed and scale, measured from outside. See `python -m benchmarks --help`."""
