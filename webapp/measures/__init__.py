"""What any recording shows without calibration: action units, pose, gaze, blinks and speech."""
