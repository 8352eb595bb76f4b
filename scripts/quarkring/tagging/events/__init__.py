"""Reading event files, and making a dataset of them."""
