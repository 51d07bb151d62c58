"""From a file, or a graph in memory, to batches of edges with the user's ids. Start at `inputs.py`.

Reading has two steps. The format's reader first gives a `Description` of the input, and makes every guess there.
`following.py` then reads what the description says, and keeps the columns that the run needs.
"""
