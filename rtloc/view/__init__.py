"""Pictures of the estimates: the live page and a replay's plot."""
