"""Reads, groups and summarizes the results of many runs."""
