"""From failed checks to advice: what the mistake is, without giving the answer away."""
