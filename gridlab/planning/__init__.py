"""From findings to decisions: variants of a year, headroom, and the search for reinforcements."""
