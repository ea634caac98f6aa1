"""Remarks go to standard error, so that standard output holds results alone."""

import sys


def tell(message: str) -> None:
    print(message, file=sys.stderr)
