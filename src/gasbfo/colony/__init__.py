"""The search: one loop, its strains and its presets. No I/O and no clock."""
