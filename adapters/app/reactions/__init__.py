"""What follows from an event, in the same transaction."""
