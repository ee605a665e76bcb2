#!/usr/bin/env python
"""`python manage.py X` is `doorward X`."""

from doorward.cli import main

if __name__ == "__main__":
    main()
