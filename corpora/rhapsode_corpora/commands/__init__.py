"""`rhapsode corpus`, `rhapsode eval` and `train-rnn.py --predict`."""
