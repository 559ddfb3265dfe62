"""Starts what a test needs on loopback, and plays the agent, the reviewer and the relay."""
