string boot
int64 seq
float64 stamp
uint8[] mac
string client
string gate_boot
int64 generation
bool replace_provider
