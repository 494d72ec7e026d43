#!/usr/bin/env python3
"""Runs this command from the checkout's own environment, so that nothing needs activating."""

import os
import sys
from pathlib import Path

installed = Path(__file__).resolve().parent / ".venv/bin/train-rnn.py"
if not installed.exists():
    sys.exit(f"Rhapsode is not set up yet. Run 'make setup' in {installed.parents[2]}.")
os.execv(installed, [installed, *sys.argv[1:]])
