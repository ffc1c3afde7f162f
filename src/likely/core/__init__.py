"""The contracts that every model keeps, and the Model that is built on them."""
