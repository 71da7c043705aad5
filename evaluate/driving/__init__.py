"""Which drives there are, driving them, and the trace that each one leaves."""
