"""The takes in calibration recordings, which a person can correct."""
