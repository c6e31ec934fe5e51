"""The fitted encoder: tables of statistics, and thin layers that serve, merge and save them."""
