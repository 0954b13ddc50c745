"""What the service runs by itself."""
