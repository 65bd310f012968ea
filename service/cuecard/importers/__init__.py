"""Converting other tools' prompt files to ours. Start at `convert.convert`, which works in memory."""
