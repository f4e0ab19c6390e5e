"""Models from the Hugging Face hub or a saved folder, through the optional torch extra."""
