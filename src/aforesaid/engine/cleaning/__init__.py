"""What is taken out of text on its way in: secrets, private parts and our own blocks."""
