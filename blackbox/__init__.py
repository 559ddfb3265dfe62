"""Tests that know Countersign only as a binary, a database and a network service."""
