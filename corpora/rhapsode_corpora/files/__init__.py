"""Files on the disk or inside archives, as bytes and as text."""
