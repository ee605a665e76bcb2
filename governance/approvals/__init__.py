"""The life of an approval, from request to its one use."""
