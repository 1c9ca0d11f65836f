"""Height maps as a ground robot's policy sees them. The five nodes never take one."""
