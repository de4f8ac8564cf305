"""What can be measured on any face, with no calibration."""
