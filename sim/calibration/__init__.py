"""The timing model against the times that the vendor has published for Atlas A2."""
