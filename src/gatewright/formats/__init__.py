"""Reading and writing files of events and gates."""
