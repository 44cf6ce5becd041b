"""A simulated array: a scene says what sounds where, and exact waves carry it to each element."""
