"""The batteries that take only seeds: changed plans, swing, the tray and the auditor."""
