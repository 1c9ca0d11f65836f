"""Scenes × seeds × arms, paired by seed, and the rates that follow."""
