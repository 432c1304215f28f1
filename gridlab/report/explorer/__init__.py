"""The data behind a scan's page: all that its hours, its search and its pictures can show.

Its size is bounded. Long lists keep each hour's or element's worst rows and say how many there
are, and the elements' years go by longer periods on a larger grid.
"""
