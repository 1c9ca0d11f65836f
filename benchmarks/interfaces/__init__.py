"""Every feature's CPU time through each interface, on a usual input and one ten times as large."""
