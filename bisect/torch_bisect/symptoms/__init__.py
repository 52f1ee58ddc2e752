"""Output and exit status become a symptom, and symptoms are compared."""
