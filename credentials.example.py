# Copy this file to credentials.py and fill in the services that you use, or let
# `rhapsode login mastodon`, `rhapsode login x` or `rhapsode login bluesky` do it.
# The file is read, never run: it holds plain assignments only. Keep it private (chmod 600).
# RHAPSODE_MASTODON_TOKEN and its like override it.

# Mastodon: the server, such as "https://example.social", and a token from Preferences > Development
# with the scopes read:accounts, read:statuses, read:notifications and write:statuses.
mastodon_server = ""
mastodon_token = ""

# X: the four keys of an app with "Read and write" permission.
consumer_key = ""
consumer_secret = ""
access_token = ""
access_token_secret = ""

# Bluesky: the handle, and an app password from Settings > Privacy and security.
bluesky_handle = ""
bluesky_password = ""
