"""The communicator, and starting and supervising ranks."""
