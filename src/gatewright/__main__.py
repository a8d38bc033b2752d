"""`python -m gatewright`."""

from gatewright.cli.app import main

main()
