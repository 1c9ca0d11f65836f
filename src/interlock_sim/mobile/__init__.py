"""A simulated mobile base, a stand-in navigator, and the `nav` battery."""
