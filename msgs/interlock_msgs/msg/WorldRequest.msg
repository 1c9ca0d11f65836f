string boot
int64 seq
float64 stamp
uint8[] mac
string source
uint8[] cells
uint8[] tree
