"""The parts that the Word, PowerPoint and Excel readers are made of."""
