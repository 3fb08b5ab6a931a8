"""Bundles for the tools that courses already use. Each holds only what its audience may see."""
