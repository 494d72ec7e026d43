"""The record of every slot, post and delivery, written before anything is sent.

`Ledger` is the file. The other modules here hold all the SQL, one subject each.
"""

from rhapsode_bot.ledger.database import Ledger, LedgerError

__all__ = ["Ledger", "LedgerError"]
