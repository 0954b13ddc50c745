"""Projections of the log. Each module has its SQL tables, an `apply` function that updates them, and its queries."""
