"""The scan: which pairs say more than their fields do apart. It needs numpy alone."""
