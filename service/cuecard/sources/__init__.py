"""Live data: the sources that a tenant names, and what they say of each person."""

DEFAULT_CACHE_SECONDS = 60
