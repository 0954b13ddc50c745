"""The application, in layers by role. docs/architecture.md lists them."""
