"""Rules: relations between a table's columns that hold in all rows but a few slips.

Rows are a matrix of floats. Labels are codes from 0, with -1 for one that is pooled or unseen,
dates are days, and NaN is an empty cell.
"""

from likely.models.table.rules.base import Rule
from likely.models.table.rules.deduction import Deduction
from likely.models.table.rules.finding import find_rules
from likely.models.table.rules.rules import NO_RULES, Breaks, Rules
from likely.models.table.rules.sample import Variable

__all__ = ["NO_RULES", "Breaks", "Deduction", "Rule", "Rules", "Variable", "find_rules"]
