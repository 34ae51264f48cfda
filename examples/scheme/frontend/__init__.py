"""A front end for Scheme: reader, derived, expander, translator, and then the service."""
