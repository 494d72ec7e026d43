"""What is removed from a document's text."""
