"""The track tagger: the models of `type: tracks`."""
