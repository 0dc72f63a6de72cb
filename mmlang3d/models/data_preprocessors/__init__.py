"""What moves a batch to the device."""
