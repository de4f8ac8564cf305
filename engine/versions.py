"""The versions of the code that gives stored data its meaning.

Raise a number with any change that makes its stage give other values; a test fails until then.
What an older version stored is made again, and never mixed with newer data.
"""

VERSIONS = {
    "reading": 1,  # from a video to aligned faces
    "features": 2,  # from aligned faces to the vectors that categories and models are learnt on
    "model": 2,  # from features and a model's arrays to predictions
}
