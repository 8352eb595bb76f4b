"""From a config to the cached steps and named results of each target."""
