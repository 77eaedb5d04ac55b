"""Tells people by Slack or mail that a source has failed, holds files, or is late."""
