"""Set-up and diagnosis. Standard library only, so both run in a broken environment."""
