"""The parts of the one screen. Each builds its elements once, and `show` brings them up to date."""
