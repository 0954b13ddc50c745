"""The home folder, processes, logging and the masking of secrets."""
