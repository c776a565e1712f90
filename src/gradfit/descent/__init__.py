"""The descent methods that users choose by name: their settings, and how a run is led."""
