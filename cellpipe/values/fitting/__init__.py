"""How training decides on a notation. Scoring needs none of this."""
