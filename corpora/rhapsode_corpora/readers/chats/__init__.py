"""Private chats. Each reader gives every message with its speaker as the author, and one is chosen later."""
