"""Every failure that is staged."""

from . import code, contexts, machines, work

CASES = [*code.CASES, *contexts.CASES, *work.CASES, *machines.CASES]
