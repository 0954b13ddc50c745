"""The one approval policy: which tool calls pass unasked, and what Always adds."""

from domain.policy.context import Disk, Mode, PolicyContext
from domain.policy.rules import Rule, parse_rule
from domain.policy.verdict import judge, proposed
from domain.policy.words import unwrapped

__all__ = ["Disk", "Mode", "PolicyContext", "Rule", "judge", "parse_rule", "proposed", "unwrapped"]
