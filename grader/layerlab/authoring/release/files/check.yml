# Feedback on every push, from the public cases. The grade of record comes from the course staff.
name: Check
on:
  push:
  workflow_dispatch:
permissions:
  contents: read
concurrency:
  group: check-${{ github.ref }}
  cancel-in-progress: true
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      - name: Install layerlab
        run: python -m pip install --quiet -r requirements.txt
      - name: Check
        # Exit 1 means that some tasks are unfinished, which is a score rather than a failure.
        run: layerlab check --github --junit junit.xml || test $? -eq 1
      - uses: actions/upload-artifact@v7
        with:
          name: junit
          path: junit.xml
