from rhapsode.text import repetition


def test_repetition_counts_words_in_any_script():
    assert repetition.pattern("Don’t, don't! 雨雨 kůň", 10) == [0, 0, 1, 1, 2]
    assert repetition.ratio("…") == 0
