"""The project's own services, connected to a loopback server."""

from datetime import timedelta

from rhapsode_bot import services
from rhapsode_bot.credentials import read_credentials
from servers import write_credentials


def connect(server, folder, *, impatient=False):
    """Logs in with all the time it needs, so that only the request under test can be timed out."""
    credentials = read_credentials(write_credentials(folder, server))
    service = services.connect(server.name, credentials, timedelta(seconds=60))
    service.account()
    if impatient:
        service._http._timeout = timedelta(seconds=0.1)
    return service


def send(service, post):
    return service.send(post, service.new_key())
