"""What is known about torch's builds before they are downloaded."""
