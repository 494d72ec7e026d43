"""HTTP for all the services: the session, its deadline, and what a response means."""
