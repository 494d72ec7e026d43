"""Corpora that are fetched: the built-in names, and the user's playlists."""
