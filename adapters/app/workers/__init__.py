"""The workers that the service runs."""
