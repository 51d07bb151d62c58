"""Races against other programs and libraries. A ratio is our time over the peer's: below 1 is a win."""
