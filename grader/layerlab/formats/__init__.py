"""What is stored or sent, as plain data: packs, submissions, reports and results."""
