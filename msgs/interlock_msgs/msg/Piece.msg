string name
string link
float64[] vertices
uint32[] vertices_shape
