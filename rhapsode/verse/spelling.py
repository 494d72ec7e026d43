"""A guess at how a word sounds, for those that the dictionary lacks."""

import re
import unicodedata

_SILENT_E = "(?=[^aeiouwxy]e[sd]?$)"  # What follows the long vowel of "mate", "mates" and "mated".
# At each place in a word, the first pattern that matches gives the phones.
_RULES = {
    "[ts]ion": "SH AH N",
    "ous$": "AH S",
    "(?<=[^aeiouyl])le$": "AH L",
    "(?<=[td])ed$": "IH D",
    "(?<=[sxz])es$": "IH Z",
    "(?<=[aeiouy][^aeiouy])e(?=[sd]?$)|(?<=[aeiouy][^aeiouy]{2})e(?=[sd]?$)|gh|^[kg](?=n)|^w(?=r)": "",
    f"eigh|a[iy]|a{_SILENT_E}": "EY",
    f"igh|ie$|[iy]{_SILENT_E}|i(?=[nl]d$)": "AY",
    f"e[ea]|ie|e[iy]|e{_SILENT_E}|[eiy]$": "IY",
    "a[uw]|o(?=r)|ou(?=ght)": "AO",
    f"oa|oe|ow(?=s?$)|o{_SILENT_E}|o$": "OW",
    f"oo|ew|u[ei]|u{_SILENT_E}|u$": "UW",
    "o[uw]": "AW",
    "o[iy]": "OY",
    "[eiu]r+(?![aeiouy])": "ER",
    "a(?=r)|o": "AA",
    "a$|u": "AH",
    "a": "AE",
    "e": "EH",
    "y(?=[aeiou])": "Y",
    "[iy]": "IH",
    "t?ch": "CH",
    "sh": "SH",
    "th": "TH",
    "ph": "F",
    "ng": "NG",
    "qu": "K W",
    "x": "K S",
    "wh": "W",
    "j|d?g(?=e)": "JH",
    "c(?=[eiy])|ss": "S",
    "(?<=[^ptkf])s$": "Z",
    "c?k|c+|q": "K",
    "h": "HH",
    **{f"{letter}+": letter.upper() for letter in "bdfglmnprstvwz"},
}
_ANY_RULE = re.compile("|".join(f"({pattern})" for pattern in _RULES))
_PHONES = [phones.split() for phones in _RULES.values()]
_WEAK = ("AH", "IH", "IY", "ER", "EH")


def phones(word: str) -> tuple[str, ...]:
    """The stress goes on the last vowel, or on the one before if the last is a weak one."""
    plain = re.sub("[^a-z]", "", unicodedata.normalize("NFKD", word))
    found = [phone for rule in _ANY_RULE.finditer(plain) for phone in _PHONES[(rule.lastindex or 0) - 1]]
    vowels = [place for place, phone in enumerate(found) if phone[0] in "AEIOU"]
    stressed = vowels[-2:-1] if len(vowels) > 1 and found[vowels[-1]] in _WEAK else vowels[-1:]
    return tuple(
        f"{phone}{int(place in stressed)}" if place in vowels else phone for place, phone in enumerate(found)
    )
