"""Ways of running a submission: confined, or in this process."""
