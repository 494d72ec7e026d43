"""Tells a request to stop answering, or to start again, from other uses of those words.

A request is an order or a wish addressed to the bot. So the patterns match whole clauses, with only polite
words round them: "stop" counts, and "never stop" and "stop being so funny" do not. English and Czech.
"""

import re
import unicodedata


def _any_of(phrases: str) -> str:
    """A pattern for any of these patterns, which are parted by ", " or line ends."""
    return "(?:" + re.sub(r", |\n +", "|", phrases.strip()) + ")"


_POLITE = _any_of("""
    please, pls, plz, kindly, just, now, right now, already, ok, okay, yeah, hey, hi, oh, ugh, omg, ffs, so
    bot, dude, man, mate, seriously, really, fucking, thanks, thank you, thx, ty, sorry, lol, lmao, haha+
    for good, for ?ever, at once, immediately, again, any ?more, from now on, in (?:the )?future, either
    prosim, uz, hned, ted, konecne, sakra, diky, dekuji, laskave
""")
_ASKING = _any_of("""
    (?:can|could|would|will) (?:you|u), (?:you|u) (?:can|should|must|need to|have to), (?:its )?time to
    i (?:said|told you to|asked you to|am asking you to|beg you to), im asking you to
    (?:i want|i need|id like|i would like) (?:you|this|it|this bot) to, how (?:do|can) i, i want to
    id like to, make (?:it|this|this bot), get (?:it|this|you|this bot) to, muze(?:s|te), mohl bys
""")
_CONTACT = _any_of("""
    reply, answer, respond, mention, message, msg, dm, tag, ping, at, contact, bother, spam, pester
    (?:talk|speak|write) to, write, interact with, engage with, send me
""")
_CONTACTING = _any_of("""
    replying, answering, responding, mentioning, messaging, dming, tagging, pinging, ating, contacting
    (?:bothering|spamming|pestering|harassing|annoying|bugging|sending|following|stalking) (?:me|us|my)
    (?:talking|speaking|writing|posting|tweeting) (?:to |at |under )?(?:me|us|my), interacting, commenting
    (?:with )?(?:the|these|your) (?:auto ?)?(?:replies|messages|mentions|spam)
""")
_REPLIES = _any_of("repl(?:y|ies), answers?, responses?, messages?, mentions, notifications, pings, dms")
_LEAD = f"(?:(?:{_POLITE}|{_ASKING}) )*"
_TAIL = f"(?: {_POLITE})*"

# Orders that name nothing to stop, and so are also what people say when they are amused.
_BARE = _any_of("""
    s+t+o+p+(?: stop)*(?: (?:it|this|that|doing (?:this|that)))?, (?:quit|cut|knock) (?:it|that)(?: out| off)?
    cease(?: and desist)?, stop and (?:dont|never) .*, (?:thats )?enough, no more, shut (?:the \\w+ )?up, stfu
    be quiet, go away, get lost, (?:fuck|piss|bugger|sod) off, presta(?:n|nte|t)(?: s tim)?, dost, mlc, ticho
""")
_PLAIN = _any_of(f"""
    (?:i want|id like|make) (?:these|the|your|this) (?:{_REPLIES}|thing) (?:to )?stop, no bots
    (?:cease|stop) all .*, (?:can|could) you not, nechci (?:\\w+ ){{0,4}}odpoved\\w+
    stop (?:posting|spamming), unsub(?:scribe)?(?: me)?(?: from .*)?, opt(?:ing)? ?(?:me )?out(?: of .*)?
    (?:remove|exclude|ignore|block) me(?: from .*)?, take me off .*
    leave (?:me|us|my \\w+) (?:alone|be|out).*
    (?:dont|do not|never)(?: ever| you)? {_CONTACT}(?: (?:to |on |in )?(?:me|us|my|this|any)\\b.*)?
    no (?:more |further )?(?:bot )?{_REPLIES}(?: (?:to|from|for) .*)?, (?:get|stay|keep) out of my .*, nobots?
    (?:i )?(?:dont|do not|no longer) (?:want|wish|need) (?:\\w+ ){{0,3}}{_REPLIES}\\b.*
    (?:i )?(?:dont|do not|no longer|never) (?:want|wish) to hear from .*
    i dont want (?:you|this bot|bots?) (?:to )?repl.*
    i (?:dont|do not) want you to {_CONTACT}.*, id (?:rather|prefer|prefer if) you (?:didnt|not) {_CONTACT}.*
    (?:mi |me )?(?:nepis|neodpovidej|neotravuj|neoznacuj|nereaguj|nezminuj)(?:te)?\\b.*
    (?:mi |me )?presta(?:n|nte|t) (?:\\w+ ){{0,3}}(?:odpovidat|psat|otravovat|reagovat|oznacovat).*
    nech(?:te)? (?:me|mne) (?:byt|bejt|na pokoji), dej(?:te)? (?:mi )?pokoj, odhlas(?:it|te)?(?: me)?
""")
_BARE_STOP = re.compile(f"{_LEAD}{_BARE}{_TAIL}")
_PLAIN_STOP = re.compile(f"{_LEAD}{_PLAIN}{_TAIL}")
# "Stop replying" is a request wherever it stands, unless what comes before it turns it round.
_STOP_CONTACTING = re.compile(
    rf"\b(?:stop|quit|cease|refrain from|mind not|(?:if|wish) you (?:\w+ )?stopped)"
    rf"(?: {_POLITE})* {_CONTACTING}\b"
)
_TURNED_ROUND = re.compile(
    r"\b(?:never|dont|do not|cant|cannot|(?:did|didnt) (?:you|it)|if you ever|to not|better not"
    r"|(?:i|we) (?:\w+ )?(?:should|must|will|wont|need to|have to|gotta)|ill)(?: ever| you| really)? $"
)
_AMUSED = re.compile(
    r"[😂🤣😭💀😆😹😍🥰❤]|\b(?:lo+l|lmf?ao+|rofl|ha(?:ha)+|funny|hilarious|laughing|dying)\b"
)
_START = re.compile(
    rf"{_LEAD}(?:(?:re)?start|resume|unstop|(?:re)?subscribe|opt (?:me )?(?:back )?in|zacni|zacnete"
    rf"|(?:start (?:replying|answering|talking)|reply|answer|talk)(?: to)?(?: me)? again"
    rf"|start (?:replying|answering)(?: to)?(?: me)?){_TAIL}"
)
_CLAUSE_END = re.compile(
    r"[.,;:!?\n()…—–]| - |\b(?:but|and(?= (?:you|please|stop|leave|do|dont|never|go)\b)|ale)\b"
)
_LONGEST = 2000  # Characters that are read. Some servers allow a post of any length.


def says_stop(text: str) -> bool:
    return any(map(_is_plain_stop, _clauses(text))) or (
        may_mean_stop(text) and not _AMUSED.search(_fold(text))
    )


def may_mean_stop(text: str) -> bool:
    """Also true of "omg stop 😂", which is best left unanswered but is no reason to stay away for good."""
    return any(map(_BARE_STOP.fullmatch, _clauses(text)))


def says_start(text: str) -> bool:
    return any(map(_START.fullmatch, _clauses(text))) and not (says_stop(text) or may_mean_stop(text))


def _is_plain_stop(clause: str) -> bool:
    return bool(_PLAIN_STOP.fullmatch(clause)) or any(
        not _TURNED_ROUND.search(clause[: found.start()]) for found in _STOP_CONTACTING.finditer(clause)
    )


def _clauses(text: str) -> list[str]:
    """Each is bare words with one space between them."""
    return [" ".join(re.findall(r"\w+", part)) for part in _CLAUSE_END.split(_fold(text))]


def _fold(text: str) -> str:
    """Without capitals, accents and apostrophes, all of which people leave out."""
    plain = unicodedata.normalize("NFKD", text[:_LONGEST]).casefold()
    return re.sub("[\u0300-\u036f'’`]", "", plain).replace("@", "at")
