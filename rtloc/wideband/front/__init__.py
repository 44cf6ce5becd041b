"""The spectrogram, its cells of direct sound, and their votes."""
