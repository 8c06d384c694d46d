"""Has a model write sections and answers from their evidence."""
