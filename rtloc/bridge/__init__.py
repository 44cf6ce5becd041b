"""Subscribers that pass a daemon's messages on to other programs, in those programs' formats."""
