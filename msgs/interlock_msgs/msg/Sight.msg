string[] names
float64[] poses
uint32[] poses_shape
