"""Ways of showing a result. None of them grades."""
