"""The workloads. The oracle, not these scripts, says what a right outcome is."""

from evaluation.families import coding, data, deployment, messages

FAMILIES = {module.FAMILY.name: module.FAMILY for module in (coding, data, deployment, messages)}
