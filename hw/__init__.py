"""Where samples come from: sound cards, files, radios and a simulated array. No estimation."""
