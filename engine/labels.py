"""The labels that every study starts with."""

NEUTRAL = "neutral"
BASIC_LABELS = (NEUTRAL, "happiness", "sadness", "surprise", "fear", "anger", "disgust")
POSITIVE, NEGATIVE = ("happiness",), ("sadness", "fear", "anger", "disgust")
