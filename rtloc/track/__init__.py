"""From places at one instant to sources that persist, in the user's coordinates."""
