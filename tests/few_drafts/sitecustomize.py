"""With this folder on PYTHONPATH, a command's seconds buy a tenth of the usual drafts."""

from rhapsode.sampling import posts

posts.SECONDS_A_TOKEN *= 10
