"""ScanNet's scans, raw or as other code bases export them, and its labels and splits."""
