"""`python -m hushmath`, which is the command line."""

from hushmath._programs import main

main()
