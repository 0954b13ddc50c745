"""Starts the engines, and translates their input and output."""
