string boot
int64 seq
float64 stamp
uint8[] mac
bool ok
string message
