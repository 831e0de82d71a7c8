"""`python -m accede` runs the program, for an environment that is not on the PATH."""

import os
import sys

from ._connection import program

os.execvp(program(), ["accede", *sys.argv[1:]])
