"""Write tar and zip archives."""
