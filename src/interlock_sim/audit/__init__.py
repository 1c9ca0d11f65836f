"""Rendered pairs with known truth, for the scene auditor."""
