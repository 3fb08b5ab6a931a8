"""Written answers: finding them in a hand-in, and the pages and sheets of those who mark them."""
