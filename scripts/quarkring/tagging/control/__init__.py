"""Measuring a tagger on a control sample of flavour-specific B decays."""
