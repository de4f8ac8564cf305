"""The pages that look across studies and subjects."""
