"""The single writer to the motors."""
