"""The files in a bot's folder: their names, their text, and noticing that one has changed."""
