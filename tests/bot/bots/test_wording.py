"""What a mention's words are taken to mean. The sentences are model-written and model-labelled."""

import pytest

from rhapsode_bot.bots.distress import shows_distress
from rhapsode_bot.bots.stop_requests import may_mean_stop, says_start, says_stop

STOPS = """\
STOP
stop!
stoooop
Please stop.
stop please
pls stop thx
Could you stop?
ok bot, that's enough now. Stop.
I said stop
just stop it already
make it stop
I need you to stop
This is creepy and you should stop
please stop replying to me
lol this was funny once but stop replying to me
I'd appreciate it if you stopped tagging me
I wish you would stop answering everything I write
Would you mind not replying to my posts?
why won't you stop messaging me
quit bothering me
stop sending me these
please stop posting
stop talking to me
don’t reply
Do not contact me again.
never mention me again
dont @ me
please don't respond to my posts anymore
I don't want your replies
I don't want to hear from you again
I do not want you to answer me
no more replies, thanks
no more please
unsubscribe
How do I opt out?
opt me out
remove me from your list
leave me alone
go away
shut up
fuck off, bot
#nobot
přestaň
Přestaňte mi prosím odpovídat.
už mi nepiš
nech mě být
neodpovídej mi
dej mi pokoj"""

NOT_STOPS = """\
I can't stop laughing at this bot
please never stop posting
don't stop
Don't ever stop!
never stop
can't stop, won't stop
please don't stop replying to me
I hope you never stop answering
why did you stop replying?
you stopped posting last week, all well?
I should stop replying to bots
I need to stop reading these at work
when will the rain ever stop?
I sat at the bus stop today
bus stop
next stop: Jericho
Full stop.
unstoppable
stop making me laugh
stop being so relatable
Stop the presses!
stop and smell the roses
stop it, you're too funny 😂
omg stop lol
you never reply to me
I don't reply to bots as a rule, but this one is good
don't mention it!
this song won't leave me alone
please don't go away
my headache would not go away until I read this
I can't shut up about this bot
I would never unsubscribe
I opted out of the office party for this
no more coffee for me
nepřestávej
nikdy nepřestaň
nemůžu se přestat smát
nech mě hádat
"""

DISTRESS = """\
My mother died this morning.
We buried my brother on Tuesday
dad passed last night and I don't know what to do
I lost my wife a year ago today
we had to put our dog down yesterday
Grandma is gone. Any words for me?
It's my first Christmas without him
I miss her so much
RIP little one
the funeral is tomorrow
we lost the baby
just got the diagnosis, it's stage four
starting chemo on Monday
my son is in the ICU
waiting for the biopsy results
she doesn't have long left
I've been in pain for months
my husband had a stroke
surgery tomorrow, pray for us
I want to kill myself
I don't want to be here anymore
nobody would notice if I disappeared
I can't do this anymore
I can’t stop crying
having a panic attack
I feel so alone
everything feels hopeless
I relapsed last night
he hit me again and I'm scared
got laid off and I can't pay the rent
my wife left me
our house burned down
I'm not okay
what's the point of going on
worst week of my life 💔
Včera mi umřela maminka.
táta je v nemocnici
mám rakovinu
už nemůžu dál
je mi hrozně smutno
zítra máme pohřeb"""

EVERYDAY = """\
what of the harvest?
Good morning! Any wisdom for a Monday?
I can't stop laughing at this bot
please never stop posting
tell me about the sea
I'll ask again: who is the king?
My cat likes your posts
I passed my exam!
that one made my day
Should I have tea or coffee?
we'll see
what model are you running on?
Dobré ráno, co mi dnes povíš?
to je krásné"""


def test_a_request_to_stop_is_heard():
    assert [text for text in STOPS.split("\n") if not says_stop(text)] == []


def test_nothing_else_opts_its_author_out():
    assert [text for text in NOT_STOPS.split("\n") if says_stop(text)] == []


@pytest.mark.parametrize(
    ("text", "doubtful"), [("omg stop lol", True), ("please never stop posting", False), ("hello", False)]
)
def test_a_stop_that_may_be_a_joke_is_told_apart(text, doubtful):
    assert may_mean_stop(text) is doubtful


@pytest.mark.parametrize(
    "text", ["start", "START!", "ok, start again please", "you can reply to me again", "unstop", "začni"]
)
def test_a_request_to_start_is_heard(text):
    assert says_start(text)


@pytest.mark.parametrize(
    "text",
    ["don't start", "don't start replying", "a good start", "start by leaving me alone", "start. no, stop"],
)
def test_nothing_else_undoes_a_stop(text):
    assert not says_start(text)


def test_grief_illness_and_distress_are_heard():
    assert [text for text in DISTRESS.split("\n") if not shows_distress(text)] == []


def test_everyday_talk_is_not_distress():
    assert [text for text in EVERYDAY.split("\n") if shows_distress(text)] == []
