"""AppTest's way in."""

from app import main

main()
