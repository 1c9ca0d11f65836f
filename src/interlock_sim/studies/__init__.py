"""The batteries of changed plans and of consequences."""
