"""The cases, by family of model."""
