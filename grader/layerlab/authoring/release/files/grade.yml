# The grade of record: every repository in repositories.txt, on a hidden pack.
name: Grade
on:
  workflow_dispatch:
    inputs:
      assignment:
        description: The assignment to grade
        required: true
permissions:
  contents: read
jobs:
  grade:
    runs-on: ubuntu-latest
    env:
      ASSIGNMENT: ${{ inputs.assignment }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install layerlab
        run: python -m pip install --quiet -r "requirements/$ASSIGNMENT.txt"
      - name: Collect the solution files
        env:
          STUDENTS_TOKEN: ${{ secrets.STUDENTS_TOKEN }}
        run: bash collect.sh repositories.txt submissions
      - name: Grade
        run: >-
          layerlab grade "$ASSIGNMENT" submissions --pack "packs/$ASSIGNMENT.pack"
          --out grades --require-sandbox
      - uses: actions/upload-artifact@v7
        with:
          name: grades
          path: grades
