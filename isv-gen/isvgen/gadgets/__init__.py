"""What auditors have found, in each one's own format."""
