"""The types everything else stands on, and applying gates to events."""
