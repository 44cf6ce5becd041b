"""What the user's array is, and how a wave crosses it."""
