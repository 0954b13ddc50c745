"""Follows engines in the person's own terminals, through session files, Claude Code's hooks and Codex's daemon."""
