"""Project Gutenberg books."""
