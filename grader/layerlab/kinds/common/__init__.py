"""What all kinds of task share."""
