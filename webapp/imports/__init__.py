"""Getting files in: uploads, manifests and the demo."""
