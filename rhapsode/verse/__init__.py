"""Rhyme and metre: how words sound, what the bard preset sees of that, and stanzas made to order."""
