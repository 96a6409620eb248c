"""How the default's worlds are made: each is a refit of the table under its own random weights."""
