"""Learning an RBN from patients."""
