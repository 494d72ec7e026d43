# Runs a bot on GitHub Actions. In a private copy of the Rhapsode repository:
#
#   cp docs/github-actions.yml .github/workflows/bot.yml
#   git add --force rhapsode.toml .github/workflows/bot.yml    # never credentials.py
#   gh release create model-1 models/kjv.h5 --notes "The bot's model"
#   gh secret set RHAPSODE_MASTODON_SERVER
#   gh secret set RHAPSODE_MASTODON_TOKEN
#
# Then commit and push. For a new model, make a new release and change MODEL_RELEASE.

name: bot

on:
  schedule:
    - cron: "17 * * * *" # More often than the bot posts. rhapsode.toml decides when a post is due.
  workflow_dispatch:

permissions:
  contents: read

# Two runs at once would each have a ledger of their own.
concurrency:
  group: bot
  cancel-in-progress: false

env:
  MODEL_RELEASE: model-1

jobs:
  post:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: requirements.lock

      - name: Install
        run: make setup-posting

      - name: Keep the model, and the guards' classifier
        id: model
        uses: actions/cache@v4
        with:
          path: |
            models
            ~/.cache/huggingface
          key: ${{ env.MODEL_RELEASE }}

      - name: Fetch the model if it was lost
        if: steps.model.outputs.cache-hit != 'true'
        run: gh release download "$MODEL_RELEASE" --pattern '*.h5' --dir models --clobber
        env:
          GH_TOKEN: ${{ github.token }}

      # A cache cannot be changed, so each run saves a new one and restores the newest.
      - name: Restore the ledger
        uses: actions/cache/restore@v4
        with:
          path: rhapsode.db*
          key: ledger-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: ledger-

      # If the ledger is missing or behind, the account's latest posts stand in for it.
      - name: Post what is due
        run: .venv/bin/rhapsode run --once
        env:
          RHAPSODE_MASTODON_SERVER: ${{ secrets.RHAPSODE_MASTODON_SERVER }}
          RHAPSODE_MASTODON_TOKEN: ${{ secrets.RHAPSODE_MASTODON_TOKEN }}
          RHAPSODE_HEARTBEAT: ${{ secrets.RHAPSODE_HEARTBEAT }}

      - name: Save the ledger, also after a failure
        if: always() && hashFiles('rhapsode.db') != ''
        uses: actions/cache/save@v4
        with:
          path: rhapsode.db*
          key: ledger-${{ github.run_id }}-${{ github.run_attempt }}
