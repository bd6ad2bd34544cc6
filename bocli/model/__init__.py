"""The mathematics: arrays in, arrays out. Nothing here knows of names, files or trials, and less is always better."""
