"""What is done with an audit: replaying a finding, and measuring how many a view blocks."""
