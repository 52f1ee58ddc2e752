"""The loop that joins the other packages, and its journal."""
