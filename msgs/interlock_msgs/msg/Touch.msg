float64 speed
float64 depth
bool push
float64[] within
uint32[] within_shape
