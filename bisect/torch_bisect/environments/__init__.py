"""Lock, install, store and evict."""
