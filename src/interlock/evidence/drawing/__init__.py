"""Pictures of stops, drawn without a GPU or a display."""
