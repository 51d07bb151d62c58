"""Whole jobs, from a request to a report. The command line, the Python API and the page all call these."""
