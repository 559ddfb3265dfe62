"""The real systems that approved actions change, each on loopback and each able to stall or go away."""
