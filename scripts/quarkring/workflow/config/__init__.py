"""The config's keys, and the checks that run before any job starts."""
