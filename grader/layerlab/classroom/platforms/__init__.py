"""One reader for each layout. Each returns the hand-ins and the entries it did not recognise."""
