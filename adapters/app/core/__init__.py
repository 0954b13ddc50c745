"""The application object, changes to the log, and the supervision of workers."""
