"""The ways by which pictures enter a store: one batch, a folder sync, an upgrade."""
