"""Defines the settings, and the forms in which people may write them."""
