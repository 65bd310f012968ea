"""The database: engine, transactions, migrations, and the revisions that invalidate caches."""
