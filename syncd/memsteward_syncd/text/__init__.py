"""Reading English and Chinese without a model: one spelling, sentences, words and quantities."""
