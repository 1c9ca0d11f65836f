"""The real graph, on a loaded machine, while its nodes are killed, frozen and restarted."""
