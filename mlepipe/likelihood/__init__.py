"""What families are made of: the base class, parameters, supports and the solver."""
