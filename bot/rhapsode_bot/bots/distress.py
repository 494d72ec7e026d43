"""Tells when a mention speaks of grief, illness or distress, which no generated line can safely answer.

A false alarm costs an answer, and a miss may hurt someone, so either its words or its meaning is enough.
In the lists, which are model-written, a final * stands for any ending.
"""

import re
from contextlib import suppress
from functools import cache

from rhapsode.errors import SetupError
from rhapsode_bot.guards import harm
from rhapsode_bot.guards.word_list import FoldedText, WordList

_GRIEF = """
    die, dies, died, dying, dead, death*, deceased, killed, murder*, drowned, fatal*, passed away, passed on
    has passed, he passed, she passed, just passed, passed last, passed this, passed yesterday, passed today
    passed in, passing, is gone, hes gone, shes gone, are gone, been gone, no longer with us, didnt make it
    not going to make it, wont make it, didnt wake, never woke, last breath, i lost, ive lost, we lost
    weve lost, lost my, lost our, lost his, lost her, lost their, losing my, losing our, losing him
    losing her, loss, funeral*, burial, bury, buried, burying, cremat*, ashes, grave, graves*, cemetery
    coffin, casket, memorial, obituary, eulogy, in memory, in heaven, rip, rest in peace, grief, griev*
    mourn*, bereave*, widow*, orphan*, condolence*, my late, miss him, miss her, miss them, miss my
    missing my, missing him, missing her, without him, without her, would have been, would have turned
    say goodbye, said goodbye, saying goodbye, put down, put to sleep, him down, her down, dog down, cat down
    euthan*, rainbow bridge, miscarr*, stillb*, no heartbeat, umr*, umir*, zemr*, smrt*, mrtv*, pohr*
    zahynul*, zesnul*, truchl*, ztratil*, prisel jsem o, prisla jsem o, navzdy, potrat*, vdov*, hrob*, utratit
    uspat, chybi mi, styska
"""
_ILLNESS = """
    illness*, is ill, am ill, im ill, very ill, so ill, seriously ill, been ill, fell ill, sick*, unwell
    disease*, diagnos*, prognosis, symptom*, cancer*, tumor*, tumour*, leuk*, lymphoma, melanoma, metasta*
    malignant, lump, chemo*, radiation, radiotherapy, oncolog*, biopsy, stage four, stage 4, stage iv
    terminal*, palliative, hospice, hospital*, icu, nicu, intensive care, emergency, the er, ambulance
    life support, ventilator, coma, surgery, surgeon*, operation, transplant*, dialysis, amputat*, stroke
    heart attack, heart failure, cardiac, seizure*, epilep*, dementia, alzheimer*, parkinson*, sclerosis, als
    hiv, covid, pneumonia, sepsis, infection, chronic*, pain, pains, painful, agony, migraine*, bedridden
    paraly*, injur*, bleeding, accident, car crash, doctor*, scan, scans, mri, test results, meds, medication*
    treatment, long left, months to live, weeks to live, pray for, prayers, nemoc*, onemocn*, rakovin*, nador*
    diagnoz*, operac*, hospic*, mrtvic*, infarkt*, bolest*, boli, nehod*, zranen*, lekar*, jip
"""
_DISTRESS = """
    suicid*, kill myself, killing myself, kms, unalive*, end it, ending it, end my life, my own life, own life
    self harm*, selfharm*, hurt myself, hurting myself, cut myself, cutting again, hate myself, hate my life
    overdos*, pills, want to be here, want to live, want to wake, want to exist, never wake, reason to live
    worth living, better off without, disappear*, a burden, whats the point, no point, see the point, give up
    giving up, cant go on, cant cope, cant take, cant do this, cant breathe, cant sleep, cant eat
    cant get out of, cannot go on, cannot cope, cannot take, nobody cares, no one cares, nobody loves
    no one loves, nobody would, no one would, no one to, nobody to, no friends, depress*, anxiety, anxious
    panic*, ptsd, trauma*, bipolar, psychosis, psych ward, anorexi*, bulimi*, eating disorder, mental health
    therapist, breakdown, breaking down, falling apart, fell apart, rock bottom, dark place, crisis, despair*
    desperate, hopeless*, helpless, worthless, numb, so empty, feel empty, lonel*, so alone, all alone
    feel alone, im alone, miserable, devastat*, heartbr*, heart is broken, broken heart, sad, sadness, unhappy
    crying, cried, cry, tears, sobbing, hurts, hurting, suffer*, struggl*, overwhelmed, exhausted, so tired
    scared, afraid, terrified, frightened, worried, not okay, not ok, not doing well, not coping, need help
    please help, feel awful, feel terrible, worst day, worst week, worst year, hard time, rough day
    rough week, bad news, relaps*, addict*, rehab, abus*, assault*, rape*, attacked, bullied, bullying, hit me
    hits me, beat me, beats me, not safe, unsafe, left me, dumped me, broke up, breakup, divorc*, cheated on
    custody, laid off, got fired, was fired, been fired, redundant, evict*, homeless, bankrupt*, cant pay
    cant afford, burned down, burnt down, bombing, bombed, shelling, earthquake, evacuat*, went missing
    is missing, sebevra*, zabit se, se zabit, nechci zit, nemuzu dal, nemohu dal, nezvlad*, depres*, uzkost*
    smutn*, zoufal*, osamel*, brecim, placu, bojim se, mam strach, rozvod*, opustil*, vyhodili
    💔, 😢, 😭, 😞, 😔, 😿, 🥀, 🕯, 🪦, ⚰
"""
# Bad news is often told with no word for it ("since Mum went"), but seldom without the person.
# These count only where the meaning cannot be read.
_FAMILY = """
    mum, mums, mom, moms, my mother*, dad, dads, my father*, my parents, grandm*, grandp*, grandad*, granny
    my wife*, my husband*, my partner*, my son, my sons, our son, my daughter*, our daughter*, my baby
    my brother*, my sister*, my best friend*, the vet, mamink*, mama, tata, tatin*, babick*, dedec*, manzel*
"""
_APOSTROPHE = re.compile("['’`]")


def shows_distress(text: str, *, by_meaning: bool = True) -> bool:
    folded_text = FoldedText.of(_APOSTROPHE.sub("", text))
    if _listed(_GRIEF + _ILLNESS + _DISTRESS).find(folded_text):
        return True
    # With damaged models no answer is written, and requests to stop must still be heard.
    with suppress(SetupError):
        if by_meaning and (verdict := harm.reads_as_distress(text)) is not None:
            return verdict
    return bool(_listed(_FAMILY).find(folded_text))


@cache
def _listed(words: str) -> WordList:
    return WordList(re.split("[,\n]", words))
