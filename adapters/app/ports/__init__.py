"""The interfaces that the other adapters implement."""
