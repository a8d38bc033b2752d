"""The report's sections: what each shows, and what it adds to the summary."""
