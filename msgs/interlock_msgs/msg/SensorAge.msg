string name
string topic
float64 captured
float64 max_age
string problem
float64[] lens
uint32[] lens_shape
