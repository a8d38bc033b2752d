"""Tables of populations: measures, the choice of samples, and subtraction of controls."""
