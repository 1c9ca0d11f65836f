# The fields, and so the type hash, are upstream's.
std_msgs/Header header
bool binary
string id
float64 resolution
int8[] data
