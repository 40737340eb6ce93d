"""What the user knows before a study starts: related studies, descriptors of labels, and candidates."""
