string boot
int64 seq
float64 stamp
uint8[] mac
string kind
uint8[] data
uint8[] cells
