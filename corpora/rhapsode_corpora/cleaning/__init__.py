"""What is removed from posts and from lyrics."""
