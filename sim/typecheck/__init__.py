"""Checks our sources against the headers of a real CANN toolkit."""
