"""A file to documents. `detect` tells the format, and each format has a module or a folder."""
